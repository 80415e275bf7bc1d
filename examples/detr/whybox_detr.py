"""A whybox plugin for DETR, as Hugging Face stores it: a folder with config.json and model.safetensors.

Every whybox command imports this module. So torch and transformers are imported within the functions that need them.
"""

import json
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version

import numpy as np
from pydantic import Field

import whybox
from whybox.dense import Candidates, DenseAdapter
from whybox.errors import Remedy
from whybox.records import from_records
from whybox.settings import Settings
from whybox.transform import Transform

WHYBOX_API = 1


class DetrOptions(Settings):
    classes: str = Field("", description="Report only these classes, with commas between them. Empty means all.")


@whybox.hookimpl
def whybox_adapters():
    backend = whybox.Backend(
        name="detr",
        description="a Hugging Face DETR (a folder with config.json and model.safetensors)",
        accepts=is_detr,
        open=open_detr,
        takes=("imgsz",),
        options=DetrOptions,
    )
    return [backend]


# Reading the folder


def read_config(folder):
    """The contents of config.json, or nothing if there is no such file to read."""
    if folder is None:
        return {}
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return config if isinstance(config, dict) else {}


def is_detr(source):
    return read_config(source.path).get("model_type") == "detr"


def check_folder(source):
    """Refuse a folder that is incomplete, or that would make transformers look on the internet."""
    if not is_detr(source):
        raise whybox.WhyboxError("model_unsupported", "Give a folder whose config.json has the model_type detr.")
    folder = source.path
    if not (folder / "model.safetensors").is_file():
        advice = "Save the model again with save_pretrained."
        raise whybox.WhyboxError("model_unsupported", f"{folder} has no model.safetensors. {advice}")
    config = read_config(folder)
    if not backbone_is_local(config):
        advice = "Load the model in transformers, and save it again with save_pretrained."
        raise whybox.WhyboxError("model_unsupported", f"The backbone of {folder} must be looked up online. {advice}")
    for key in ("quantization_config", "transformers_weights"):
        if config.get(key):
            raise whybox.WhyboxError("model_unsupported", f"{folder} is not a plain DETR: its config.json has {key}.")
    if (folder / "adapter_config.json").exists():
        raise whybox.WhyboxError("model_unsupported", f"{folder} holds a PEFT adapter. Merge it into the model first.")


def backbone_is_local(config):
    """Whether the backbone is described in full, or is one that timm knows by a plain name."""
    description = config.get("backbone_config")
    name = (description or config).get("backbone") or ""
    if ":" in name or "/" in name:
        return False
    if description:
        return True
    return config.get("use_timm_backbone", True) and not config.get("backbone_kwargs")


@contextmanager
def quiet_transformers():
    """Within it, transformers prints no progress bar and no report."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load_network(folder):
    import torch
    from transformers import DetrForObjectDetection

    with quiet_transformers():
        network, report = DetrForObjectDetection.from_pretrained(
            folder,
            local_files_only=True,
            use_safetensors=True,
            attn_implementation={"": "sdpa", "backbone_config": "eager"},  # config.json could name code to download
            dtype=torch.float32,
            output_loading_info=True,
        )
    # transformers fills a missing weight at random, and drops one that it does not know.
    unknown = [name for name in report["unexpected_keys"] if not name.endswith("num_batches_tracked")]
    misfits = sorted([*report["missing_keys"], *unknown])
    if misfits:
        cause = f"The weights in {folder} are not those of a plain DETR detector: {misfits[0]} is missing or unknown."
        raise whybox.WhyboxError("model_unsupported", cause)
    return network.eval().requires_grad_(False)


def load_processor(folder, long_side):
    from transformers import DetrImageProcessor

    changes = {}
    if isinstance(long_side, int):
        changes["do_resize"] = True
        changes["size"] = {"shortest_edge": long_side, "longest_edge": long_side}
    if (folder / "preprocessor_config.json").is_file():
        processor = DetrImageProcessor.from_pretrained(folder, local_files_only=True, **changes)
    else:
        processor = DetrImageProcessor(**changes)
    if processor.do_pad and processor.pad_size:
        raise whybox.WhyboxError("model_unsupported", f"{folder} pads frames to a pad_size, which is not supported.")
    return processor


def chosen_classes(text, class_names):
    """The ids of the classes that the option `classes` names."""
    names = [name.strip() for name in text.split(",") if name.strip()]
    if not names:
        return sorted(class_names)
    for name in names:
        if name not in class_names.values():
            known = ", ".join(sorted(set(class_names.values())))
            remedy = Remedy("In {--adapter-option}, choose among: {known}.", known=known)
            raise whybox.WhyboxError("invalid_config", f"The model has no class {name!r}.", remedy)
    return [class_id for class_id, name in sorted(class_names.items()) if name in names]


def open_detr(source, options):
    check_folder(source)

    from torch import nn

    from whybox.torchkit import TorchAdapter

    class Trunk(nn.Module):
        """The backbone, of which DETR reads only the last map."""

        def __init__(self, backbone):
            super().__init__()
            self.backbone = backbone

        def forward(self, images):
            maps = self.backbone(images)
            if isinstance(maps, dict):  # timm's backbones give a list, and those of transformers a record
                maps = maps["feature_maps"]
            return [maps[-1]]

    class DetrAdapter(Detr, TorchAdapter, DenseAdapter):
        """Put together here, since importing TorchAdapter imports torch."""

    network = load_network(source.path)
    trunk = Trunk(network.model.backbone.model)
    return DetrAdapter(source.path, network, trunk, options)


# The adapter


def reverse_channels(image):
    """BGR to RGB, or back."""
    return np.ascontiguousarray(image[..., ::-1])


def stage_names(layers):
    """The names of the stages of a ResNet, as timm or transformers calls them."""
    of_timm = [f"layer{number}" for number in range(1, 5)]
    of_transformers = [f"encoder.stages.{number}" for number in range(4)]
    names = [f"backbone.{name}" for name in of_timm + of_transformers]
    return [name for name in names if name in layers]


class Detr:
    """All that DETR adds to TorchAdapter and DenseAdapter."""

    family = "DETR"
    channel_order = "RGB"
    candidate_kind = "query"
    values = ("confidence", "cls_softmax", "cls_logit")
    confidence_is = "the class's share of a softmax over all classes and 'no object'"
    uses_iou = False

    def __init__(self, folder, network, trunk, options):
        layers = {name: layer for name, layer in trunk.named_modules() if name}
        self.stages = stage_names(layers)
        if not self.stages:
            raise whybox.WhyboxError("model_unsupported", f"The backbone of {folder} is not a ResNet.")
        super().__init__(trunk, layers, options)
        self.folder = folder
        self.threshold = options.conf
        self.network = network.to(self.torch_device)
        self.processor = load_processor(folder, options.imgsz)
        self.class_names = dict(sorted(network.config.id2label.items()))
        self.reported_classes = chosen_classes(options.adapter_option["classes"], self.class_names)
        self.max_det = network.config.num_queries
        self.input_shape_for = cache(self.find_input_shape)

    def settings(self):
        libraries = {name: version(name) for name in ("transformers", "torchvision")}
        return {**super().settings(), **libraries}

    # From the frame to the network's input

    def resize(self, frame):
        """The frame as the processor resizes it, with antialiasing."""
        inputs = self.processor(
            reverse_channels(frame),
            input_data_format="channels_last",
            do_rescale=False,
            do_normalize=False,
            return_tensors="pt",
        )
        pixels = inputs["pixel_values"][0].permute(1, 2, 0)
        return reverse_channels(pixels.byte().numpy())

    def find_input_shape(self, height, width):
        blank = np.zeros((height, width, 3), np.uint8)
        return self.resize(blank).shape[:2]

    def transform(self, frame_shape):
        frame_height, frame_width = frame_shape
        height, width = self.input_shape_for(frame_height, frame_width)
        return Transform(
            kind="detr_resize",
            frame_shape=frame_shape,
            input_shape=(height, width),
            resized_shape=(height, width),
            box_scale=(width / frame_width, height / frame_height),
            clip_boxes=False,
        )

    def fit(self, frame, transform):
        return self.resize(frame)

    def engine(self, frame, question):
        return None  # the fast engine cannot follow an antialiased resize

    def normalise(self, pixels):
        numbers = super().normalise(pixels)
        if not self.processor.do_normalize:
            return numbers
        mean = numbers.new_tensor(self.processor.image_mean)
        spread = numbers.new_tensor(self.processor.image_std)
        return (numbers - mean) / spread

    # From the backbone's map to the queries

    def decode(self, maps):
        """The transformer's output for each query."""
        detr = self.network.model
        features = detr.input_projection(maps[0])
        visible = features.new_ones((1, *features.shape[2:])).bool()
        positions = detr.position_embedding(features.shape, features.device, features.dtype, mask=visible)
        positions = positions.flatten(2).transpose(1, 2)
        cells = features.flatten(2).transpose(1, 2)
        encoded = detr.encoder(inputs_embeds=cells, spatial_position_embeddings=positions)
        queries = detr.query_position_embeddings.weight.unsqueeze(0)
        decoded = detr.decoder(
            inputs_embeds=queries.new_zeros(queries.shape),
            spatial_position_embeddings=positions,
            object_queries_position_embeddings=queries,
            encoder_hidden_states=encoded.last_hidden_state,
        )
        return decoded.last_hidden_state[0]

    def read_values(self, queries):
        logits = self.network.class_labels_classifier(queries)
        shares = logits.softmax(dim=1)
        classes = slice(0, -1)  # the last column is "no object"
        return {"confidence": shares[:, classes], "cls_softmax": shares[:, classes], "cls_logit": logits[:, classes]}

    def read_boxes(self, queries, transform):
        boxes = self.network.bbox_predictor(queries).sigmoid().cpu().numpy()
        centres = boxes[:, :2]
        sizes = boxes[:, 2:]
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2])
        height, width = transform.input_shape
        return corners * np.array([width, height, width, height])

    def candidates(self, maps, transform):
        queries = self.decode(maps)
        values = {name: rows.cpu().numpy() for name, rows in self.read_values(queries).items()}
        return Candidates(np.arange(len(queries)), self.read_boxes(queries, transform), values)

    def all_candidates(self, frame):
        with self.inference():
            images, transform = self.batch([frame])
            return self.candidates(self.trunk(images), transform)

    # From the queries to detections

    def finish(self, maps, transform, hold):
        return self.conclude(self.candidates(maps, transform), transform, hold)

    def suppress(self, boxes, scores, classes, transform):
        """DETR has no NMS, so only the option `classes` drops a row."""
        by_falling_score = np.argsort(-scores, kind="stable")
        reported = np.isin(classes[by_falling_score], self.reported_classes)
        return by_falling_score[reported]

    def locate(self, index, transform):
        return {"query": index}

    # Gradients

    def held_values(self, maps, transform, hold):
        values = self.read_values(self.decode(maps))
        return {name: rows[hold.candidate.index] for name, rows in values.items()}

    def default_layer(self, target):
        return self.stages[-1]

    def gradient_layers(self):
        return self.stages

    # The reference

    def reference(self):
        """The processor, the model and the post-processing of transformers, on a second copy of the weights."""
        network = load_network(self.folder).to(self.torch_device)

        def prepare(frame):
            return self.processor(reverse_channels(frame), input_data_format="channels_last", return_tensors="pt")

        def network_input(frame):
            return prepare(frame)["pixel_values"][0].numpy()

        def detect(frame):
            with self.inference():
                outputs = network(**prepare(frame).to(self.torch_device))
            found = self.processor.post_process_object_detection(outputs, self.threshold, [frame.shape[:2]])[0]
            records = []
            for box, score, label in zip(found["boxes"], found["scores"], found["labels"], strict=True):
                if label.item() in self.reported_classes:
                    records.append([*box.tolist(), score.item(), label.item()])
            detections = from_records(records, self.class_names)
            return sorted(detections, key=lambda detection: -detection.score)

        return whybox.Reference("transformers", detect, network_input)
