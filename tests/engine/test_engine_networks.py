"""The incremental network against plain forward passes, on random small networks."""

import random

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from whybox.torchkit._engine import executor, kernels, network
from whybox.torchkit._engine.network import IncrementalNetwork
from whybox.torchkit._engine.plan import Plan
from whybox.torchkit._engine.replay import Replay
from whybox.torchkit._engine.trace import Unsupported
from whybox.torchkit._engine.windows import WindowBatch


def convolution(draw, x, others):
    channels = x.shape[1]
    groups = draw.choice([1, 1, 1, channels, 2 if channels % 2 == 0 else 1])
    kernel, dilation = (draw.randint(1, 5), draw.randint(1, 4)), draw.choice([1, 1, 2])
    stride = (draw.choice([1, 1, 2, 3]), draw.choice([1, 1, 2]))
    padding = tuple(draw.randint(0, size * dilation // 2 + 1) for size in kernel)
    padding = draw.choice([padding, padding, "same" if stride == (1, 1) else "valid"])
    mode = draw.choice(["zeros"] * 4 + ["replicate", "circular", "reflect"])
    out = groups * draw.randint(1, 2 if groups > 2 else 6)
    norm = nn.BatchNorm2d(out)
    for values in (norm.weight.data, norm.bias.data, norm.running_mean):
        values.uniform_(-1, 1)
    norm.running_var.uniform_(0.3, 2)
    scale, shift = torch.randn(2, 1, out, 1, 1)
    layers = [nn.Conv2d(channels, out, kernel, stride, padding, dilation, groups, draw.random() < 0.5, mode)]
    layers += draw.choice([[], [norm.eval()], [lambda t: 0.5 - t * scale + shift]])
    layers += draw.choice([[], [nn.SiLU(inplace=True)], [nn.ReLU()], [nn.Hardswish()], [nn.LeakyReLU(0.1, True)]])

    def run(t, _):
        for layer in layers:
            t = layer(t)
        return t

    return run


def pooling(draw, x, others):
    kernel = draw.randint(2, 5)
    common = {"stride": draw.choice([1, 2, None]), "padding": draw.randint(0, kernel // 2)}
    common["ceil_mode"] = draw.random() < 0.3
    largest = nn.MaxPool2d(kernel, dilation=draw.choice([1, 1, 2]), **common)
    pool = draw.choice([largest, largest, nn.AvgPool2d(kernel, count_include_pad=draw.random() < 0.7, **common)])
    return lambda t, _: pool(t - 1)


def joined(draw, x, others):
    place, mode = draw.randrange(len(others)), draw.choice(["nearest", "nearest", "nearest-exact", "bilinear"])
    kind = draw.choice(["cat", "cat", "add", "gate"])

    def run(t, earlier):
        other = functional.interpolate(earlier[place], size=t.shape[2:], mode=mode)
        if kind == "cat":
            return torch.cat([t, other, t], 1)[:, :12]
        if kind == "gate":
            return t * other[:, :1].sigmoid()
        total = t * 1
        total += other[:, -1:]
        return total

    return run


def attention(t, _):
    _, channels, height, width = t.shape
    tokens = t.view(1, 1, channels, height * width)
    weights = ((tokens.transpose(-2, -1) @ tokens) * 0.3).softmax(dim=-1)
    return t + (tokens @ weights.transpose(-2, -1)).view(1, channels, height, width)


SIMPLE = [
    attention,
    lambda t, _: functional.interpolate(t, scale_factor=2),
    lambda t, _: torch.cat([t[..., ::2, ::2], t[:, :, 1::2, 1::2]], dim=1),
    lambda t, _: t[:, :, 1:-2, 3:],
    lambda t, _: t[:, ::2],
    lambda t, _: t.chunk(2, 1)[1],
    lambda t, _: t.split(3, dim=3)[1],
    lambda t, _: functional.pad(t, (1, 0, 2, 1)),
    lambda t, _: functional.pad(t, (1, 1), value=0.5),
    lambda t, _: functional.pad(t, (2, 1, 0, 1), mode="reflect"),
    lambda t, _: functional.normalize(t + 2) + t.softmax(1),
    lambda t, _: functional.dropout(t, 0.5, training=False).contiguous(),
    # No rule knows these.
    lambda t, _: t * t.mean((2, 3), keepdim=True).sigmoid(),
    lambda t, _: t.roll(2, 3).flip(2),
    lambda t, _: t.cumsum(2).tanh(),
    lambda t, _: t.softmax(3),
    lambda t, _: functional.group_norm(t, 1),
    lambda t, _: t + torch.arange(t.shape[3]) / 10,
    lambda t, _: torch.cat([t, t], dim=2),
    lambda t, _: t.transpose(2, 3),
    lambda t, _: t.sin().mul_(2).cos_(),
]


def random_network(seed):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    image = torch.rand(1, draw.randint(20, 44), draw.randint(20, 44), 3).permute(0, 3, 1, 2)
    steps, values, length = [], [image], draw.randint(3, 12)
    while len(steps) < length:
        make = draw.choice([convolution] * 4 + [pooling, joined, joined, *[lambda *_: draw.choice(SIMPLE)] * 2])
        source = max(0, len(values) - draw.choice([1, 1, 1, 2, 3]))
        try:
            step = make(draw, values[source], values)
            result = step(values[source], values)
        except (RuntimeError, ValueError, IndexError):  # it does not fit this shape
            continue
        if 4 <= result[0, 0].numel() <= 2000 and result.isfinite().all():
            steps.append((source, step))
            values.append(result)
    returned = [len(steps), draw.randint(1, len(steps))]

    def run(x):
        results = [x]
        for source, step in steps:
            results.append(step(results[source], results))
        return [results[place] for place in returned]

    return run, image


def compare(run, image, seed, count=7):
    """Check random edits at random cells, and give the numbers of the edits that were computed."""
    rng = np.random.default_rng(seed)
    incremental = IncrementalNetwork(run, torch.rand_like(image))
    incremental.keep(image.clone())
    height, width = image.shape[2:]
    corners = rng.integers(-4, (width, height), (count, 2))
    rects = np.clip(np.hstack([corners, corners + rng.integers(1, 12, (count, 2))]), 0, (width, height) * 2)
    rects[0] = 0, 0, width, height
    edited = image.repeat(count, 1, 1, 1).permute(0, 2, 3, 1).contiguous()
    for each, (x0, y0, x1, y1) in zip(edited, rects, strict=True):
        each[y0:y1, x0:x1] = torch.rand(y1 - y0, x1 - x0, 3) * 2
    wanted = [rng.random(each.shape[2:]) < rng.choice([0, 0.01, 0.2, 1]) for each in incremental.maps]

    def pixels(worker, edits, parts):
        cuts = [edited[edit, y0:y1, x0:x1] for edit, (x0, y0, x1, y1) in zip(edits, parts, strict=True)]
        return torch.cat([cut.reshape(-1, 3) for cut in cuts])

    found = {}
    for edits, maps in incremental.run(wanted, rects, pixels, lambda maps: maps):
        found |= {edit: [each[place] for each in maps] for place, edit in enumerate(edits.tolist())}
    unchanged = [each[0] for each in incremental.unchanged(wanted)]
    for edit in range(count):
        plain = run(edited[edit : edit + 1].permute(0, 3, 1, 2))
        for ours, theirs, mask in zip(found.get(edit, unchanged), plain, wanted, strict=True):
            torch.testing.assert_close(ours, theirs[0].permute(1, 2, 0)[mask], rtol=1e-4, atol=2e-5)
    # The outputs are read last first, and overwritten as an adapter may do.
    replay = Replay(incremental.graph.program, image.clone())
    for place, theirs in reversed(list(enumerate(run(image)))):
        torch.testing.assert_close(replay[place], theirs, rtol=1e-4, atol=2e-5)
        replay[place].zero_()
    return sorted(found)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("seeds", range(0, 400, 50))
def test_random_networks(seeds, monkeypatch):
    monkeypatch.setattr(network, "_CPU_LIMITS", network._Limits(4, 2**27, 2**20 if seeds % 100 else 2**9))
    if seeds % 150 == 0:  # as on a GPU or an ARM processor
        monkeypatch.setattr(kernels, "_ONEDNN", False)
    if seeds >= 150:  # these networks are too small for windows to pay, and now they do by chance
        chance = random.Random(seeds)
        monkeypatch.setattr(executor, "windows_pay", lambda *_: chance.random() < 0.7)
    computed = 0
    for seed in range(seeds, seeds + 50):
        print("seed", seed)
        computed += len(compare(*random_network(seed), seed))
    assert computed > 150


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("seeds", range(0, 400, 100))
def test_random_networks_in_windows_as_on_a_gpu(seeds, monkeypatch):
    def in_windows(plan, edits, gatherer, limit, pixels):
        return WindowBatch(plan, edits, gatherer.kept, limit, pixels)

    torch.set_num_threads(1)
    monkeypatch.setattr(kernels, "_ONEDNN", False)
    monkeypatch.setattr(network, "Batch", in_windows)
    monkeypatch.setattr(network, "_CPU_LIMITS", network._Limits(8, 2**27, 2**20 if seeds else 2**9))
    computed = 0
    for seed in range(seeds, seeds + 100):
        print("seed", seed)
        computed += len(compare(*random_network(seed), seed))
    assert computed > 300


def test_only_what_is_changed_and_read_is_computed():
    first, second = nn.Conv2d(3, 4, 3, 2, 1), nn.Conv2d(4, 4, 3, 1, 1)
    graph = IncrementalNetwork(lambda x: [second(first(x).relu())], torch.rand(1, 3, 40, 40)).graph
    assert len(graph.steps) == 3  # the image and two convolutions, one with its activation
    wanted = np.zeros((20, 20), bool)
    wanted[10, 10] = True  # reads cells 9 to 11 of the first layer, and so pixels 17 to 23
    plan = Plan(graph, [wanted], np.array([[0, 0, 17, 40], [0, 0, 18, 20], [24, 24, 40, 40]]))
    assert [edits.tolist() for edits in plan.batches(10, 10**6)] == [[1]]
    assert [plan.rects[step][1].tolist() for step in graph.steps] == [
        [17, 17, 18, 20],
        [9, 9, 10, 11],
        [10, 10, 11, 11],
    ]


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    "enlarge",
    [
        lambda t: functional.interpolate(t, scale_factor=2),
        lambda t: functional.pad(t, (5, 5, 5, 5)),
        lambda t: functional.pad(t, (5, 5, 5, 5), mode="reflect"),
    ],
)
def test_a_convolution_of_an_enlarged_map_joined_to_another(enlarge, first):
    torch.manual_seed(0)
    down, mix = nn.Conv2d(3, 4, 3, 2, 1), nn.Conv2d(7, 5, 1)
    run = lambda x: [functional.silu(mix(torch.cat([enlarge(down(x)), x][:: 1 if first else -1], 1)))]  # noqa: E731
    assert [seed for seed in range(4) if compare(run, torch.rand(1, 3, 20, 20), seed)]


def test_a_square_is_not_taken_for_a_scaling():
    torch.manual_seed(0)
    layer = nn.Conv2d(3, 4, 3)
    assert [
        seed for seed in range(4) if compare(lambda x: [(y := layer(x)).mul(other=y)], torch.rand(1, 3, 20, 20), seed)
    ]


def through_a_view(x):
    y = x * 2
    y[:, :1].add_(1)
    return [y]


def into_a_constant(x):
    y = torch.zeros(x.shape)
    y[:] = x
    return [y]


@pytest.mark.parametrize(
    "run",
    [
        through_a_view,
        into_a_constant,
        lambda x: [x * 2 if x.mean() > 0.5 else x * 3],
        lambda x: [x / x.max().item()],
        lambda x: [x + torch.from_numpy(x.numpy())],
        lambda x: [x + x[x > 0.9].mean()],
        lambda x: [x.flatten(1)],
    ],
)
def test_what_cannot_be_repeated_is_refused(run):
    torch.manual_seed(0)
    with pytest.raises(Unsupported):
        compare(run, torch.rand(1, 3, 20, 20), seed=4)


def test_a_full_gpu_halves_the_batch():
    incremental = IncrementalNetwork(lambda x: [x * 2], torch.zeros(1, 3, 4, 4))
    incremental.keep(torch.zeros(1, 3, 4, 4))

    def pixels(worker, edits, parts):
        if len(edits) > 2:
            raise torch.OutOfMemoryError
        return torch.from_numpy(edits).float()[:, None].expand(-1, 3)

    done = list(incremental.run([np.ones((4, 4), bool)], np.array([[0, 0, 1, 1]] * 7), pixels, lambda maps: maps[0]))
    assert torch.cat([maps[:, 0, 0] for _, maps in done]).tolist() == [0, 2, 4, 6, 8, 10, 12]


def test_torch_keeps_its_threads():
    before = torch.get_num_threads()
    compare(*random_network(1), seed=1, count=100)
    assert torch.get_num_threads() == before
