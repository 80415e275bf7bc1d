"""COCO JSON: an annotation file, and predictions as a bare list or as a whole file."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from whybox.arrays import Array
from whybox.errors import WhyboxError
from whybox_evaluation.dataset import Boxes, Dataset
from whybox_evaluation.readers import FARTHEST_PX, MOST_CLASSES, brief, read_at_most, tidy, unreadable

T = TypeVar("T")
ImageId = int | str
_ClassId = Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]
_MOST_MIB = 1024
_PIECE = 1 << 18
"""Bytes of a list that are decoded at a time: its objects then stay in the processor's cache."""
_BETWEEN = re.compile(rb"\}\s*(,)\s*\{")
_Box = tuple[float, float, float, float]


class _Prediction(msgspec.Struct, gc=False):
    image_id: ImageId
    category_id: _ClassId
    bbox: _Box
    score: float


class _Annotation(msgspec.Struct, gc=False):
    image_id: ImageId
    category_id: _ClassId
    bbox: _Box
    area: float | None = None
    iscrowd: bool | Annotated[int, msgspec.Meta(ge=0, le=1)] | None = None


class _Image(msgspec.Struct, gc=False):
    id: ImageId
    file_name: str | None = None
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct):
    id: _ClassId
    name: str | int | None = None


class _Truth(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


class _Predictions(msgspec.Struct):
    annotations: list[_Prediction]
    images: list[_Image] = []
    categories: list[_Category] = []


def read_truth(path: Path, warnings: list[str]) -> Dataset:
    file = _decode(path, _content(path), _Truth)
    if not file.images:
        raise unreadable(path, None, "it lists no images. Give the file of labels")
    images = sorted(file.images, key=lambda image: (isinstance(image.id, str), image.id))
    ids = [image.id for image in images]
    _once(path, "image", [str(image_id) for image_id in ids])
    items, places = file.annotations, _Places(path, {str(image_id): place for place, image_id in enumerate(ids)})
    xywh, stated = _sides(items), np.array([item.area for item in items], float)
    _check(path, xywh, np.nan_to_num(stated, posinf=np.inf))
    area = np.where(np.isnan(stated), xywh[:, 2] * xywh[:, 3], stated)
    truth = Boxes(
        *_keys(items, places),
        xywh,
        np.arange(1, len(items) + 1),
        area=area,
        crowd=np.array([item.iscrowd for item in items], bool),
    )
    sizes = np.array([(image.width or 0, image.height or 0) for image in images], float)
    if not (fit := ((sizes == 0) | ((sizes >= 1) & (sizes <= FARTHEST_PX))).all(axis=1)).all():
        raise unreadable(path, None, f"image {brief(ids[fit.argmin()])} has no possible size. Give it in pixels")
    size = sizes[truth.image]
    if (outside := ((xywh[:, :2] + xywh[:, 2:] > 1.1 * size) & (size > 0)).any(axis=1)).any():
        warnings.append(
            f"{path}, box {outside.argmax() + 1}: it reaches far outside its image, as {outside.sum()} boxes do. "
            "A COCO bbox is left, top, width and height."
        )
    names = [image.file_name or str(image.id) for image in images]
    return Dataset(names, [None] * len(ids), truth, _names(path, file.categories) or None, True, sizes, ids)


@dataclass(frozen=True)
class Predictions:
    """`names` are the classes that a whole file lists."""

    boxes: Boxes
    names: dict[int, str]


def read_predictions(path: Path, dataset: Dataset) -> Predictions:
    content, names = _content(path), {}
    if dataset.coco_ids is not None:
        known = {str(image_id): place for place, image_id in enumerate(dataset.coco_ids)}
    else:
        known = _by_stem(dataset.images)
    if re.match(rb"\s*\[", content):
        try:
            places = _Places(path, known)
            parts = [_columns(msgspec.json.decode(piece, type=list[_Prediction]), places) for piece in _pieces(content)]
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # cut within an object, or unusual
            parts = [_columns(_decode(path, content, list[_Prediction]), _Places(path, known))]
    else:
        file = _decode(path, content, _Predictions)
        names = _names(path, file.categories)
        parts = [_columns(file.annotations, _Places(path, _own_images(path, file.images, dataset, known)))]
    image, class_id, xywh, score = map(np.concatenate, zip(*parts, strict=True))
    boxes = Boxes(image, class_id, xywh, np.arange(1, len(image) + 1), score=score)
    _check(path, xywh, np.abs(score))
    return Predictions(boxes, names)


def _by_stem(images: Sequence[str]) -> dict[str, int]:
    """Where images have no ids, tools use the stem of the file, as a number if it is one."""
    from whybox_evaluation.readers.folder import stem_of

    stems = [stem_of(name.replace("\\", "/").rpartition("/")[2]) for name in images]
    stems = [_plain_id(stem) for stem in stems]
    uses = Counter(stems)
    return {stem: place for place, stem in enumerate(stems) if uses[stem] == 1}


def _plain_id(text: str) -> str:
    return str(int(text)) if text.isdecimal() and len(text) < 256 else text


def _own_images(path: Path, images: list[_Image], dataset: Dataset, known: dict[str, int]) -> dict[str, int]:
    """A whole file may number the images in its own way, so their names count first."""
    _once(path, "image", [str(image.id) for image in images])
    named = [image for image in images if image.file_name]
    theirs = [dataset.images[known[str(image.id)]] if str(image.id) in known else None for image in named]
    if dataset.coco_ids and all(
        name in (image.file_name, str(image.id)) for image, name in zip(named, theirs, strict=True)
    ):
        return known
    ours, own = _by_stem(dataset.images), _by_stem([str(image.file_name) for image in named])
    return {str(named[place].id): ours[stem] for stem, place in own.items() if stem in ours} if named else known


class _Places(dict[ImageId, int]):
    """Each image's place, by its id as a number or as text."""

    def __init__(self, path: Path, known: Mapping[str, int]) -> None:
        self._path, self._known = path, known

    def __missing__(self, image_id: ImageId) -> int:
        text = str(image_id)
        place = self._known.get(text, self._known.get(_plain_id(text)))
        if place is None:
            raise unreadable(
                self._path,
                None,
                f"a box has the image_id {brief(repr(image_id))}, which is not among the labelled images. "
                "Check that labels and predictions are of the same images",
            )
        self[image_id] = place
        return place


def _keys(items: Sequence[_Annotation | _Prediction], places: _Places) -> tuple[Array, Array]:
    image = np.fromiter([places[item.image_id] for item in items], int, len(items))
    return image, np.fromiter([item.category_id for item in items], int, len(items))


def _sides(items: Sequence[_Annotation | _Prediction]) -> Array:
    # In MessagePack a box has a fixed size, so NumPy reads them all without a step in Python for each number.
    packed = msgspec.msgpack.encode([item.bbox for item in items])
    record = np.dtype([("array", "u1"), ("sides", [("float", "u1"), ("value", ">f8")], 4)])
    xywh = np.frombuffer(packed, record, offset=len(packed) - len(items) * record.itemsize)["sides"]["value"]
    return xywh.astype(float)


def _columns(items: list[_Prediction], places: _Places) -> tuple[Array, ...]:
    return *_keys(items, places), _sides(items), np.fromiter([item.score for item in items], float, len(items))


def _pieces(content: bytes) -> Iterator[bytes]:
    """A list of objects as several lists. A cut that is not between two of its items leaves invalid JSON."""
    view, start, opening = memoryview(content), 0, b""
    while cut := _BETWEEN.search(content, start + _PIECE):
        yield b"".join((opening, view[start : cut.start(1)], b"]"))
        start, opening = cut.end(1), b"["
    yield opening + content[start:]


def _content(path: Path) -> bytes:
    content = read_at_most(path, _MOST_MIB).removeprefix(codecs.BOM_UTF8)
    if content.isascii() and b"\0" not in content[:8]:
        return content
    try:
        content.decode()
    except UnicodeDecodeError:
        from whybox.text import decode

        return decode(content, path).encode()
    return content


def _decode(path: Path, content: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.ValidationError as error:
        advice = "Labels are an object with `images` and `annotations`, and predictions a list of boxes with a `score`"
        raise unreadable(path, _line_of(content, str(error)), f"{error}. {advice}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = content.count(b"\n", 0, int(byte[1]) if byte else None) + 1
        raise unreadable(path, line, f"not valid JSON ({error}). Correct it, or export the file again") from None


def _line_of(content: bytes, message: str) -> int | None:
    """The line of the list item that a message of the decoder names."""
    place = re.search(r"`\$(?:\.(\w+))?\[(\d+)\]", message)
    if not place:
        return None
    try:
        items = msgspec.json.decode(content, type=dict[str, msgspec.Raw])[place[1]] if place[1] else content
        item = msgspec.json.decode(items, type=list[msgspec.Raw])[int(place[2])]
    except (msgspec.DecodeError, RecursionError):
        return None
    return content.count(b"\n", 0, content.find(item)) + 1


def _names(path: Path, categories: list[_Category]) -> dict[int, str]:
    if len(categories) > MOST_CLASSES:
        raise unreadable(path, None, f"it lists over {MOST_CLASSES:,} classes. Keep those that the model has")
    _once(path, "category", [category.id for category in categories])
    return {item.id: tidy(str(item.id if item.name in (None, "") else item.name)) for item in categories}


def _once(path: Path, what: str, ids: Sequence[Any]) -> None:
    if len(set(ids)) < len(ids):
        twice = Counter(ids).most_common(1)[0][0]
        raise unreadable(path, None, f"the {what} id {brief(twice)} is used twice. Give each its own")


def _check(path: Path, xywh: Array, amount: Array) -> None:
    """`amount` is each box's area or score."""
    if not len(xywh):
        return
    sound = (xywh[:, 2] >= 0) & (xywh[:, 3] >= 0) & (amount >= 0) & (amount <= FARTHEST_PX**2)
    if not (sound.all() and xywh.min() >= -FARTHEST_PX and xywh.max() <= FARTHEST_PX):
        sound &= (np.abs(xywh) <= FARTHEST_PX).all(axis=1)
        raise WhyboxError(
            "missing_data",
            f"{path}, box {sound.argmin() + 1}: a size is negative, or a number not finite or too large. Correct it.",
        )
    if xywh.max() <= 1 and (xywh % 1).any():
        raise unreadable(path, None, "the boxes seem to be in fractions of the image. A COCO bbox is in pixels")
