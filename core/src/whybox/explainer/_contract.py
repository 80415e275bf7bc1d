"""What a method of explanation must do, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from whybox.arrays import Array, Image
from whybox.explainer._subject import Subject
from whybox.settings import MethodSettings

if TYPE_CHECKING:
    from whybox.preview import Preview

SettingsT = TypeVar("SettingsT", bound=MethodSettings)


@dataclass(frozen=True, kw_only=True)
class Result:
    """What an explainer found.

    Args:
        arrays: The arrays of the map file. One called `roi` tells the preview where to look.
        map: The name of the frame-sized array. It keeps its sign and scale, with NaN where nothing was measured.
        map_definition: What the map means, in words.
        signed: Whether the map can be negative, so that the preview needs two colours.
        scale_label: The words at the preview's colour scale.
        notes: Further lines for the preview.
        columns: Cells of `results.csv`.
        rows: Rows of `perturbations.csv`.
        meta: Keys of the map file's `meta_json`.
    """

    arrays: Mapping[str, Array]
    map: str | None = None
    map_definition: str = ""
    signed: bool = False
    scale_label: str = ""
    notes: Sequence[str] = ()
    columns: Mapping[str, Any] = field(default_factory=dict)
    rows: Sequence[Mapping[str, Any]] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)


class Explainer(ABC, Generic[SettingsT]):
    """A method of explanation. It sees arrays and a scorer, never files or frameworks."""

    name: str
    description: str
    settings: type[SettingsT]
    kind = "attribution"
    """`perturbation_effect` if the map shows measured changes of the score."""
    version = "0.1.0"
    """Raise it whenever a number may change: it is part of the cache key."""
    needs_gradients = False

    @abstractmethod
    def explain(self, subject: Subject, settings: SettingsT) -> Result:
        """The map and the figures for the subject's target."""

    def validate(self, subject: Subject, settings: SettingsT) -> None:
        """Raise `invalid_config`, cheaply, if these settings cannot work for this subject."""

    def gather(self, origin: Any, settings: SettingsT) -> Any:
        """What `explain` needs from an event's `whybox.Origin`. It then finds that in `subject.given[name]`.

        This runs in the runner's process, maybe more than once. The answer is sent to the workers, and its hash is
        part of the cache key: keep to JSON values, arrays, dataclasses and pydantic models.
        """
        return None

    def draw(self, preview: Preview, result: Result) -> Image | None:
        """A picture, `whybox.preview.WIDTH` wide, to take the place of the preview's panels and colour scale."""
        return None
