"""Settings are declared once, as pydantic fields; options, validation and `config.json` follow from them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from whybox.errors import Remedy, WhyboxError

__all__ = [
    "DEFAULT_BASELINE",
    "FIXED",
    "REDETECT",
    "Colour",
    "MethodSettings",
    "ModelOptions",
    "PerturbationSettings",
    "Settings",
    "Size",
    "Spelled",
    "StoredAs",
]

_S = TypeVar("_S", bound="Settings")

FIXED: Literal["fixed_candidate"] = "fixed_candidate"
REDETECT: Literal["redetect"] = "redetect"
IDENTITY_MODES = {
    FIXED: "The same pre-NMS candidate is read on every edited frame, whether or not it is still detected.",
    REDETECT: "The detector runs afresh on every edited frame, and the target is matched by class and IoU.",
}
DEFAULT_BASELINE = "floor"
DEVICES = r"^(auto|cpu|mps|cuda(:[0-9]{1,3})?)$"
_BASELINE_OF = {"baseline_value": "constant", "baseline_sigma": "blur"}


@dataclass(frozen=True)
class StoredAs:
    """Annotates a field whose key in `config.json` is not its name. A dot nests it.

    `absent` is what a file without the key means, where that is not today's default.
    """

    key: str
    absent: Any = None


@dataclass(frozen=True)
class Spelled:
    """Annotates a field with the form that its value takes on the command line. `hint` joins its help there."""

    form: str
    hint: str = ""


@dataclass(frozen=True)
class Opposite:
    """Annotates a flag with the name that turns it off on the command line, in place of its name after `no-`."""

    name: str


def _numbers(count: int, form: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        parts = value.split(",") if isinstance(value, str) else value
        parts = list(parts) if hasattr(parts, "__len__") else [parts]
        if len(parts) not in (1, count):
            raise ValueError(f"write it as {form}")
        return parts * (count // len(parts))

    return BeforeValidator(split)


_Side = Annotated[int, Field(ge=1, le=65_535)]
_Level = Annotated[int, Field(ge=0, le=255)]
Size = Annotated[tuple[_Side, _Side], _numbers(2, "N or H,W"), Spelled("N|H,W")]
Colour = Annotated[tuple[_Level, _Level, _Level], _numbers(3, "B,G,R"), Spelled("B,G,R")]
_Tile = Annotated[Size | None, BeforeValidator(lambda value: None if value == "off" else value), Spelled("N|H,W|off")]
_Identity = Annotated[
    Literal["fixed_candidate", "redetect"] | None,
    BeforeValidator(lambda value: FIXED if value == "fixed" else value),
    Spelled("[fixed|redetect]"),
]


def _number_or_word(low: int, high: int) -> BeforeValidator:
    def check(value: Any) -> Any:
        if value in ("auto", "yoru"):
            return value
        if not (str(value).isdecimal() and low <= int(value) <= high):
            raise ValueError(f"give a whole number from {low} to {high:,}, or auto or yoru")
        return int(value)

    return BeforeValidator(check)


def _named_values(given: Any) -> Any:
    """A command line gives a mapping as texts of the form NAME=VALUE."""
    if not isinstance(given, str | list | tuple):
        return given
    texts = [given] if isinstance(given, str) else given
    pairs = [str(text).partition("=") for text in texts]
    if not all(name.strip() and sign for name, sign, _ in pairs):
        raise ValueError("write each as NAME=VALUE")
    values = {name.strip().replace("-", "_"): value for name, _, value in pairs}
    if len(values) < len(pairs):
        raise ValueError("give each name once")
    return values


_InputSize = Annotated[int | Literal["auto", "yoru"], _number_or_word(32, 8192), Spelled("N|auto|yoru")]
_Cap = Annotated[int | Literal["auto", "yoru"], _number_or_word(1, 30_000), Spelled("N|auto|yoru")]
_NamedValues = Annotated[dict[str, Any], BeforeValidator(_named_values), Spelled("NAME=VALUE")]


class Settings(BaseModel):
    """Immutable, validated settings. Give each field a default and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def create(cls: type[_S], owner: str, values: Mapping[str, Any]) -> _S:
        """Validate `values`, or raise `invalid_config`. `owner` names what they are for."""
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]) if problem["loc"] else ""
            reason = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                reason = f"there is no such setting; it has {', '.join(cls.model_fields) or 'none'}"
            given = f" {name}={values[name]!r}" if name in values else ""
            raise WhyboxError(
                "invalid_config", f"Bad setting{given} for {owner}: {reason[0].lower()}{reason[1:]}."
            ) from None

    def to_config(self) -> dict[str, Any]:
        """The settings as `config.json` holds them."""
        config: dict[str, Any] = {}
        for name, value in self.model_dump(mode="json").items():
            *groups, key = self._stored_as(name).key.split(".")
            place = config
            for group in groups:
                place = place.setdefault(group, {})
            place[key] = value
        return config

    @classmethod
    def values_from_config(cls, owner: str, config: Mapping[str, Any]) -> dict[str, Any]:
        """The way back from `to_config`. A key that no setting has is refused, unless its value is null."""
        stored = {name: cls._stored_as(name) for name in cls.model_fields}
        names = {note.key: name for name, note in stored.items()}
        values = {name: note.absent for name, note in stored.items() if note.absent is not None}
        left = list(config.items())
        while left:
            key, value = left.pop(0)
            if key in names:
                values[names[key]] = value
            elif isinstance(value, Mapping):
                left += [(f"{key}.{part}", inner) for part, inner in value.items()]
            elif value is not None:
                raise WhyboxError(
                    "invalid_config",
                    f"It sets {key} to {value!r}, and whybox's {owner} has no such setting. Give the settings as "
                    f"options instead, or keep to these in a copy of the file: {', '.join(names)}.",
                )
        return values

    @classmethod
    def _stored_as(cls, name: str) -> StoredAs:
        return next((note for note in cls.model_fields[name].metadata if isinstance(note, StoredAs)), StoredAs(name))


class ModelOptions(Settings):
    """How a model is run."""

    conf: float = Field(0.25, gt=0, le=1, description="Lowest score of a detection.")
    iou: float = Field(
        0.45,
        ge=0,
        le=1,
        description="If two boxes overlap more than this (intersection over union), the weaker one is removed.",
    )
    imgsz: _InputSize = Field(
        "auto", description="The long side of the network's input, in pixels. auto is what the model was trained at."
    )
    max_det: _Cap = Field("auto", description="The most detections on one frame. auto is what the model's file says.")
    rgb: bool | None = Field(None, description="Give a YOLOv5 model RGB frames. YORU gives it BGR.")
    tile: _Tile = Field(None, description="Detect on overlapping tiles of this size, in frame pixels, as SAHI does.")
    tile_overlap: float = Field(0.2, ge=0, lt=1, description="The share of a tile's side that overlaps the next tile.")
    device: str = Field("auto", pattern=DEVICES, description="auto, cpu, cuda, cuda:N or mps. auto is YORU's choice.")
    fp32: Annotated[bool, Opposite("fp16")] = Field(
        True, description="Run YOLOv5 in float32 on CUDA too. float16 is slower there, but gives YORU's last digits."
    )
    backend: str = Field("auto", description="With the adapter yoru-detector: the backend that YORU uses.")
    adapter_option: _NamedValues = Field(
        {}, description="An option that the model's adapter declares. May be repeated."
    )

    @property
    def has_own_size_or_cap(self) -> bool:
        """Whether `imgsz` or `max_det` is a number. Once they are settled, YORU cannot run the model like this."""
        return isinstance(self.imgsz, int) or isinstance(self.max_det, int)

    def following(self, option: Literal["imgsz", "max_det"], *, in_file: object, in_yoru: object) -> ModelOptions:
        """These options with an `auto` settled. It is a number afterwards only if YORU would use another.

        Args:
            option: Which one to settle.
            in_file: What the model's file says, or None.
            in_yoru: What YORU uses for this model.
        """
        value = getattr(self, option)
        if value == "auto":
            value = in_file
        if value is None or value == in_yoru:
            value = "yoru"
        checked = self.create("the model, from its file", {option: value})
        return self.model_copy(update={option: getattr(checked, option)})


_PLUGIN_NAME = Spelled("NAME", "`whybox plugins` lists them.")
_SCORE = "The number to explain."
_IDENTITY = (
    "How the detection is found again when pixels are hidden. fixed reads the same output of the network, "
    "and redetect matches boxes. Default: fixed, if the model allows it."
)


class MethodSettings(Settings):
    """What every explainer is told. `identity` is never None by the time that it is."""

    score: Annotated[str, StoredAs("score_type"), _PLUGIN_NAME] = Field("confidence", description=_SCORE)
    identity: Annotated[_Identity, StoredAs("identity_mode")] = Field(None, description=_IDENTITY)

    @classmethod
    def with_changes(cls, values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
        """The `values` of an earlier run, with the `changes` that a user has given for a new one."""
        return {**values, **with_implied_baseline(changes)}


class PerturbationSettings(MethodSettings):
    """What every explainer that hides pixels is told. `batch_size` is never None by the time that it is."""

    score: Annotated[str, StoredAs("score.score_type"), _PLUGIN_NAME] = Field("confidence", description=_SCORE)
    identity: Annotated[_Identity, StoredAs("score.identity_mode")] = Field(None, description=_IDENTITY)
    iou_threshold: Annotated[float, StoredAs("score.iou_threshold")] = Field(
        0.5,
        gt=0,
        le=1,
        description="With redetect: the overlap (intersection over union) from which a box counts as the same "
        "detection.",
    )
    include_ambiguous: bool = Field(
        False, description="With redetect: also count the patches after which several boxes match the detection."
    )
    baseline: Annotated[
        str, StoredAs("baseline.kind", absent="constant"), Spelled("KIND", "`whybox plugins` lists the kinds.")
    ] = Field(DEFAULT_BASELINE, description="What replaces hidden pixels.")
    baseline_value: Annotated[Colour, StoredAs("baseline.value")] = Field(
        (180, 105, 255), description="The colour of the constant baseline. Given alone, it chooses that baseline."
    )
    baseline_sigma: Annotated[float, StoredAs("baseline.sigma")] = Field(
        8.0, gt=0, le=500, description="Sigma of the blur baseline, in pixels. Given alone, it chooses that baseline."
    )
    batch_size: Annotated[int | None, Spelled("N")] = Field(
        None,
        ge=1,
        le=256,
        description="How many frames the whole network takes at once. Default: 1 on a CPU, and up to 8 on a GPU.",
    )
    seed: int = Field(0, ge=0, description="Seed of everything random.")

    @model_validator(mode="before")
    @classmethod
    def _choose_baseline(cls, values: Any) -> Any:
        return with_implied_baseline(values) if isinstance(values, Mapping) else values


def with_implied_baseline(values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a user gave. A colour or a sigma without a baseline asks for the baseline that uses it."""
    implied = [kind for name, kind in _BASELINE_OF.items() if name in values]
    if "baseline" in values or not implied:
        return dict(values)
    if len(implied) > 1:
        raise WhyboxError(
            "invalid_config",
            "A colour and a sigma ask for two different baselines.",
            Remedy("{--baseline-value} is for constant, and {--baseline-sigma} is for blur. Give only one of them."),
        )
    return {**values, "baseline": implied[0]}
