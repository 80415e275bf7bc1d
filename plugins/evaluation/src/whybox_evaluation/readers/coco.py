"""COCO JSON: an annotation file, and predictions as a bare list or as a whole file."""

from __future__ import annotations

import codecs
import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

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
_FIRST_ITEM = 2000
"""Bytes at the start of a list that show who wrote it."""
_FORMS = "Labels are an object with `images` and `annotations`, and predictions a list of boxes with a `score`"
_Box = tuple[float, float, float, float]


class _Prediction(msgspec.Struct, gc=False):
    image_id: ImageId
    category_id: _ClassId
    bbox: _Box
    score: float


class _RotatedPrediction(msgspec.Struct, gc=False):
    image_id: ImageId
    category_id: _ClassId
    poly: tuple[float, float, float, float, float, float, float, float]
    score: float


class _Attributes(msgspec.Struct, gc=False):
    rotation: Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)] = 0
    """CVAT's, in degrees. The bbox is that of the box before it was turned."""


class _Annotation(msgspec.Struct, gc=False):
    image_id: ImageId
    category_id: _ClassId
    bbox: _Box
    area: float | None = None
    iscrowd: bool | Annotated[int, msgspec.Meta(ge=0, le=1)] | None = None
    attributes: _Attributes | list[Any] | str | None = None


class _Image(msgspec.Struct, gc=False):
    id: ImageId
    file_name: str | None = None
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct):
    id: _ClassId
    name: str | int | None = None
    supercategory: Any = None


class _Categories(msgspec.Struct):
    categories: list[_Category]


class _Truth(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


class _Predictions(msgspec.Struct):
    annotations: list[_Prediction]
    images: list[_Image] = []
    categories: list[_Category] = []


class _Columns(NamedTuple):
    """Some predictions, one per row."""

    image: Array
    class_id: Array
    xywh: Array
    score: Array


@dataclass(frozen=True)
class Listed:
    """The predictions of a file, and the `names` of their classes. A bare list has none."""

    boxes: Boxes
    names: dict[int, str]
    by_stem: bool = False
    """Whether the file names the images by their stems, as a trainer does."""
    of_ultralytics: bool = False
    images_by_stem: Array | None = None
    """The boxes' images, if the ids that were taken for the labels' could also be stems."""


def read_truth(path: Path, warnings: list[str]) -> Dataset:
    """The labels of an annotation file, with the images in the order of their ids."""
    file = _decode(path, _content(path), _Truth)
    if not file.images:
        raise unreadable(path, None, "it lists no images. Give the file of labels")
    images = sorted(file.images, key=lambda image: (isinstance(image.id, str), image.id))
    ids = [image.id for image in images]
    _check_unique(path, "image", [str(image_id) for image_id in ids])
    truth = _true_boxes(path, file.annotations, _ImagePlaces(path, _by_id(ids)))
    sizes = _sizes(path, images)
    size_of_box = sizes[truth.image]
    far_corner = truth.xywh[:, :2] + truth.xywh[:, 2:]
    outside = ((far_corner > 1.1 * size_of_box) & (size_of_box > 0)).any(axis=1)
    if outside.any():
        warnings.append(
            f"{path}, box {outside.argmax() + 1}: it reaches far outside its image, as {outside.sum()} boxes do. "
            "A COCO bbox is left, top, width and height."
        )
    return Dataset(
        images=[image.file_name or str(image.id) for image in images],
        paths=[None] * len(ids),
        truth=truth,
        names=_names(path, _real_classes(file.categories, set(truth.class_id.tolist()))) or None,
        in_pixels=True,
        sizes=sizes,
        coco_ids=ids,
    )


def _true_boxes(path: Path, annotations: list[_Annotation], places: _ImagePlaces) -> Boxes:
    xywh = _xywh(annotations)
    stated_area = np.array([item.area for item in annotations], float)
    _check_boxes(path, xywh, np.nan_to_num(stated_area, posinf=np.inf))
    area = np.where(np.isnan(stated_area), xywh[:, 2] * xywh[:, 3], stated_area)
    image, class_id = _images_and_classes(annotations, places)
    crowd = np.array([item.iscrowd for item in annotations], bool)
    boxes = Boxes(image, class_id, xywh, np.arange(1, len(annotations) + 1), area=area, crowd=crowd)
    turns = {
        row: item.attributes.rotation for row, item in enumerate(annotations) if type(item.attributes) is _Attributes
    }
    return _turned(boxes, turns) if any(turns.values()) else boxes


def _turned(boxes: Boxes, degrees: Mapping[int, float]) -> Boxes:
    from whybox_evaluation.readers.shapes import is_slanted, turned_box

    corners = boxes.outlines()
    for row, turn in degrees.items():
        corners[row] = turned_box(corners[row, 0].tolist(), corners[row, 2].tolist(), turn)
    xywh = np.column_stack([corners.min(axis=1), np.ptp(corners, axis=1)])
    return replace(boxes, xywh=xywh, corners=corners if any(map(is_slanted, degrees.values())) else None)


def _real_classes(categories: list[_Category], used: Collection[int] = ()) -> list[_Category]:
    """Roboflow lists the group of the classes first, as a category without labels. It may have a class's name."""
    if len(categories) > 1 and categories[0].id not in used:
        parent, *rest = categories
        if parent.supercategory == "none" and all(item.supercategory == parent.name for item in rest):
            return rest
    used_names = {item.name for item in categories if item.id in used and item.name}
    return [item for item in categories if item.id in used or item.name not in used_names]


def read_categories(path: Path) -> list[str]:
    """The class names of a COCO file or of Label Studio's notes.json, in the order of their ids."""
    categories = read_json(path, _Categories, "A JSON file lists its classes as `categories`").categories
    names = _names(path, _real_classes(categories))
    return [names[key] for key in sorted(names)]


def read_json(path: Path, kind: type[T], advice: str) -> T:
    """Any JSON file of labels. The `advice` is for one that has another form."""
    return _decode(path, _content(path), kind, advice)


def _sizes(path: Path, images: Sequence[_Image]) -> Array:
    """Each image's width and height, which are 0 where the file gives none."""
    sizes = np.array([(image.width or 0, image.height or 0) for image in images], float)
    possible = ((sizes == 0) | ((sizes >= 1) & (sizes <= FARTHEST_PX))).all(axis=1)
    if not possible.all():
        image_id = images[possible.argmin()].id
        raise unreadable(path, None, f"image {brief(image_id)} has no possible size. Give it in pixels")
    return sizes


def read_predictions(path: Path, dataset: Dataset) -> Listed:
    """A bare list of predictions, or a whole file."""
    content = _content(path)
    if re.match(rb"\s*\[", content):
        return _read_list(path, content, dataset)
    known = _by_stem(dataset.images) if dataset.coco_ids is None else _by_id(dataset.coco_ids)
    file = _decode(path, content, _Predictions)
    places = _ImagePlaces(path, _own_images(path, file.images, dataset, known))
    return Listed(_predicted_boxes(path, [_columns(file.annotations, places)]), _names(path, file.categories))


def _read_list(path: Path, content: bytes, dataset: Dataset) -> Listed:
    first = content[:_FIRST_ITEM].partition(b"}")[0]
    met: dict[ImageId, int] = defaultdict(itertools.count().__next__)
    if b'"poly"' in first and b'"bbox"' not in first:
        boxes = _rotated_boxes(path, _decode(path, content, list[_RotatedPrediction]), met)
    else:
        boxes = _predicted_boxes(path, _columns_of_list(path, content, met))
    return _on_labelled_images(path, boxes, list(met), dataset, of_ultralytics=_is_of_ultralytics(first))


def _on_labelled_images(
    path: Path, boxes: Boxes, met: list[ImageId], dataset: Dataset, *, of_ultralytics: bool
) -> Listed:
    """The boxes' `image` is a place in `met`. Those are the labels' ids, or else the stems of the images."""

    def images(places: _ImagePlaces) -> Array:
        return np.array([places[image_id] for image_id in met], np.int64)[boxes.image]

    ids = _ImagePlaces(path, _by_id(dataset.coco_ids or ()))
    no_ids = ids.count_unknown(met)
    if not (no_ids or of_ultralytics or _has_other_numbers(dataset)):
        return Listed(replace(boxes, image=images(ids)), {})
    stems = _ImagePlaces(path, _by_stem(dataset.images))
    no_stems = stems.count_unknown(met)
    if no_stems > no_ids:
        return Listed(replace(boxes, image=images(ids)), {})
    if no_ids or of_ultralytics:
        return Listed(replace(boxes, image=images(stems)), {}, by_stem=True, of_ultralytics=of_ultralytics)
    return Listed(replace(boxes, image=images(ids)), {}, images_by_stem=images(stems))


def _has_other_numbers(dataset: Dataset) -> bool:
    """Whether some image is named by a number that is not its id. This is asked first, as stems need OpenCV."""
    stems = (name.replace("\\", "/").rpartition("/")[2].partition(".")[0] for name in dataset.images)
    pairs = zip(stems, dataset.coco_ids or (), strict=False)
    return any(stem.isdecimal() and _plain_id(stem) != str(image_id) for stem, image_id in pairs)


def _is_of_ultralytics(first: bytes) -> bool:
    """Whether the start of a list names an image as Ultralytics does: by its file, and by that file's stem."""
    image_id = re.search(rb'"image_id"\s*:\s*(?:"([^"]*)"|(\d+))', first)
    if not image_id:
        return False
    stem = re.escape(image_id[1]) if image_id[2] is None else b"0*" + image_id[2]
    return bool(re.search(rb'"file_name"\s*:\s*"%b\.\w+"' % stem, first))


def _predicted_boxes(path: Path, parts: list[_Columns]) -> Boxes:
    image, class_id, xywh, score = map(np.concatenate, zip(*parts, strict=True))
    _check_boxes(path, xywh, np.abs(score))
    return Boxes(image, class_id, xywh, np.arange(1, len(image) + 1), score=score)


def _rotated_boxes(path: Path, items: list[_RotatedPrediction], places: Mapping[ImageId, int]) -> Boxes:
    corners = np.array([item.poly for item in items], float).reshape(-1, 4, 2)
    low = corners.min(axis=1)
    xywh = np.column_stack([low, corners.max(axis=1) - low])
    columns = _Columns(*_images_and_classes(items, places), xywh, np.array([item.score for item in items], float))
    return replace(_predicted_boxes(path, [columns]), corners=corners)


def _columns_of_list(path: Path, content: bytes, places: Mapping[ImageId, int]) -> list[_Columns]:
    try:
        return [_columns(msgspec.json.decode(piece, type=list[_Prediction]), places) for piece in _pieces(content)]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # cut within an object, or unusual
        return [_columns(_decode(path, content, list[_Prediction]), places)]


def _by_id(ids: Sequence[ImageId]) -> dict[str, int]:
    return {str(image_id): place for place, image_id in enumerate(ids)}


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
    _check_unique(path, "image", [str(image.id) for image in images])
    named = [image for image in images if image.file_name]

    def is_numbered_alike(image: _Image) -> bool:
        place = known.get(str(image.id))
        return place is not None and dataset.images[place] in (image.file_name, str(image.id))

    if not named or (dataset.coco_ids and all(map(is_numbered_alike, named))):
        return known
    in_labels = _by_stem(dataset.images)
    in_file = _by_stem([str(image.file_name) for image in named])
    return {str(named[place].id): in_labels[stem] for stem, place in in_file.items() if stem in in_labels}


class _ImagePlaces(dict[ImageId, int]):
    """Each image's place, by its id as a number or as text."""

    def __init__(self, path: Path, known: Mapping[str, int]) -> None:
        self._path = path
        self._known = known

    def count_unknown(self, image_ids: Sequence[ImageId]) -> int:
        return [self._find(image_id) for image_id in image_ids].count(None)

    def _find(self, image_id: ImageId) -> int | None:
        text = str(image_id)
        return self._known.get(text, self._known.get(_plain_id(unicodedata.normalize("NFC", text))))

    def __missing__(self, image_id: ImageId) -> int:
        place = self._find(image_id)
        if place is None:
            raise unreadable(
                self._path,
                None,
                f"a box has the image_id {brief(repr(image_id))}, which is not among the labelled images. "
                "Check that labels and predictions are of the same images",
            )
        self[image_id] = place
        return place


def _images_and_classes(
    items: Sequence[_Annotation | _Prediction | _RotatedPrediction], places: Mapping[ImageId, int]
) -> tuple[Array, Array]:
    image = np.fromiter([places[item.image_id] for item in items], np.int64, len(items))
    return image, np.fromiter([item.category_id for item in items], np.int64, len(items))


def _xywh(items: Sequence[_Annotation | _Prediction]) -> Array:
    # In MessagePack a box has a fixed size, so NumPy reads them all without a step in Python for each number.
    packed = msgspec.msgpack.encode([item.bbox for item in items])
    record = np.dtype([("array", "u1"), ("sides", [("float", "u1"), ("value", ">f8")], 4)])
    xywh = np.frombuffer(packed, record, offset=len(packed) - len(items) * record.itemsize)["sides"]["value"]
    return xywh.astype(float)


def _columns(items: list[_Prediction], places: Mapping[ImageId, int]) -> _Columns:
    image, class_id = _images_and_classes(items, places)
    score = np.fromiter([item.score for item in items], float, len(items))
    return _Columns(image, class_id, _xywh(items), score)


def _pieces(content: bytes) -> Iterator[bytes]:
    """A list of objects as several lists. A cut that is not between two of its items leaves invalid JSON."""
    view = memoryview(content)
    start = 0
    opening = b""
    while cut := _BETWEEN.search(content, start + _PIECE):
        yield b"".join((opening, view[start : cut.start(1)], b"]"))
        start = cut.end(1)
        opening = b"["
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


def _decode(path: Path, content: bytes, kind: type[T], advice: str = _FORMS) -> T:
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.ValidationError as error:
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
    _check_unique(path, "category", [category.id for category in categories])
    return {item.id: tidy(str(item.id if item.name in (None, "") else item.name)) for item in categories}


def _check_unique(path: Path, what: str, ids: Sequence[Any]) -> None:
    if len(set(ids)) < len(ids):
        twice = Counter(ids).most_common(1)[0][0]
        raise unreadable(path, None, f"the {what} id {brief(twice)} is used twice. Give each its own")


def _check_boxes(path: Path, xywh: Array, amount: Array) -> None:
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
