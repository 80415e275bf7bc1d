"""Random small ONNX graphs, with the attributes that exporters other than today's torch may write."""

import random

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Drawing:
    """A graph that grows. Each kind of node is a function of it and a map's name, and gives the new map's name."""

    def __init__(self, seed):
        self.draw, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.image = self.rng.random((1, 3, self.draw.randint(20, 44), self.draw.randint(20, 44)), np.float32)
        self.nodes, self.constants, self.shapes = [], [], {"image": self.image.shape}

    def node(self, kind, *inputs, outputs=1, **attributes):
        """An input is a name, or the value of a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        made = [f"{kind}{len(self.nodes)}.{number}" for number in range(outputs)]
        self.nodes.append(helper.make_node(kind, names, made, **attributes))
        return self.draw.choice(made)

    def _constant(self, value):
        value = np.asarray(value)
        value = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def model(self, output):
        image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, self.image.shape)
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "random", [image], [result], self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


def runner(model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda image: session.run(None, {"image": np.ascontiguousarray(image)})[0]


def _window(draw, size):
    given = {"strides": [draw.choice([1, 1, 2, 3]), draw.choice([1, 1, 2])]}
    if draw.random() < 0.15:
        return given | {"auto_pad": draw.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
    return given | {"pads": [draw.randint(0, side // 2) for side in size * 2]}


def convolution(graph, x):
    draw, channels = graph.draw, graph.shapes[x][1]
    groups = draw.choice([1, 1, channels, 2])
    size = [draw.randint(1, 4), draw.randint(1, 5)]
    weight = graph.rng.normal(size=(groups * draw.randint(1, 2 if groups > 2 else 6), channels // groups, *size))
    bias = draw.choice([[], [graph.rng.normal(size=len(weight))]])
    given = _window(draw, size) | draw.choice([{}, {}, {"dilations": [2, 1]}])
    return graph.node("Conv", x, weight / np.sqrt(weight[0].size), *bias, group=groups, **given)


def pooling(graph, x):
    draw = graph.draw
    size = [draw.randint(2, 5), draw.randint(2, 3)]
    given = _window(draw, size) | {"kernel_shape": size, "ceil_mode": int(draw.random() < 0.3)}
    if draw.random() < 0.5:
        return graph.node("MaxPool", graph.node("Sub", x, 1.0), dilations=[1, draw.choice([1, 1, 2])], **given)
    return graph.node("AveragePool", x, count_include_pad=draw.randint(0, 1), **given)


def resized(graph, x, size):
    draw = graph.draw
    return graph.node(
        "Resize",
        *(x, "", "", [*graph.shapes[x][:2], *size]),
        mode=draw.choice(["nearest", "nearest", "linear"]),
        nearest_mode=draw.choice(["floor", "ceil", "round_prefer_floor"]),
        coordinate_transformation_mode=draw.choice(["asymmetric", "half_pixel", "align_corners"]),
    )


def joined(graph, x):
    draw = graph.draw
    other = resized(graph, draw.choice(list(graph.shapes)), graph.shapes[x][2:])
    if draw.random() < 0.5:
        return graph.node("Concat", x, other, x, axis=draw.choice([1, -3]))
    other = draw.choice([other, graph.node("Slice", other, [0], [1], [1])])
    return graph.node(draw.choice(["Add", "Add", "Mul", "Sub", "Max"]), *draw.sample([x, other], 2))


def with_a_constant(graph, x):
    _, channels, _, width = graph.shapes[x]
    constant = graph.rng.normal(size=graph.draw.choice([(), (1, channels, 1, 1), (channels, 1, 1), (width,)]))
    return graph.node(graph.draw.choice(["Add", "Sub", "Mul", "Min"]), *graph.draw.sample([x, constant], 2))


def normalised(graph, x):
    return graph.node("BatchNormalization", x, *graph.rng.uniform(0.3, 2, (4, graph.shapes[x][1])), epsilon=0.1)


def padded_with_itself(graph, x):
    can_reflect = min(graph.shapes[x][2:]) > 2  # ONNX Runtime 1.21 does not check that, and reads outside the map
    mode = graph.draw.choice(["edge", "reflect"]) if can_reflect else "edge"
    return graph.node("Pad", x, [0, 0, 2, 0, 0, 0, 1, 1], mode=mode)


SIMPLE = [
    lambda graph, x: graph.node("Mul", x, graph.node("Sigmoid", x)),
    lambda graph, x: graph.node("Mul", graph.node("Sigmoid", x), x),
    lambda graph, x: graph.node(graph.draw.choice(["Relu", "LeakyRelu", "HardSwish", "Tanh", "Neg"]), x),
    lambda graph, x: graph.node("LeakyRelu", x, alpha=0.3),
    lambda graph, x: graph.node("Clip", x, graph.draw.choice([0.0, -0.2, ""]), 0.6),
    lambda graph, x: graph.node(graph.draw.choice(["Add", "Mul"]), x, x),
    lambda graph, x: graph.node("Split", x, [1, graph.shapes[x][1] - 1], axis=1, outputs=2),
    lambda graph, x: graph.node("Split", x, axis=graph.draw.choice([1, -3, 2, -1]), outputs=2),
    lambda graph, x: graph.node("Slice", x, [1, 0], [99, -2], [2, 3], [2, 1]),
    lambda graph, x: graph.node("Slice", x, [-1], [-99], [graph.draw.randint(1, 3)], [-1]),
    lambda graph, x: graph.node("Resize", x, "", [1.0, 1.0, 2.0, 1.5]),
    lambda graph, x: graph.node("Pad", x, [0, 0, 1, 2, 0, 0, 0, 1], graph.draw.choice([0.0, 0.5])),
    padded_with_itself,
    lambda graph, x: graph.node("Pad", x, [0, 1, 0, 0, 0, 0, 0, -1]),
    lambda graph, x: graph.node("Concat", x, x, axis=2),
    lambda graph, x: graph.node("Mul", x, graph.node("GlobalAveragePool", x)),
    lambda graph, x: graph.node("Softmax", x, axis=graph.draw.choice([1, 3])),
    lambda graph, x: graph.node("Reshape", graph.node("Flatten", x, axis=2), graph.node("Shape", x)),
]


def random_export(seed):
    """The graph's bytes, and an image for it."""
    graph, last = Drawing(seed), "image"
    for _ in range(graph.draw.randint(4, 14)):
        kinds = [convolution] * 3 + [pooling, joined, with_a_constant, normalised, *graph.draw.sample(SIMPLE, 5)]
        nodes = len(graph.nodes)
        name = graph.draw.choice(kinds)(graph, last)
        try:
            result = runner(graph.model(name))(graph.image)
        except Exception:  # it does not fit this shape. ONNX Runtime's errors have no common class
            result = np.zeros(0)
        if result.size and 4 <= result[0, 0].size <= 2000 and result.shape[1] < 40:
            graph.shapes[name], last = result.shape, name
        else:
            del graph.nodes[nodes:]
    last = graph.node("Conv", last, graph.rng.normal(size=(2, graph.shapes[last][1], 1, 1)) / 4)
    return graph.model(last), graph.image
