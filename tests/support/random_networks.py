"""Random small networks, and the comparison of the engine's numbers for them with plain passes."""

import random

import numpy as np
import torch
from torch import nn
from torch.nn import functional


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


class Block(nn.Module):
    """Two convolutions and a shortcut, as in YOLO or in ResNet, and a convolution in groups beside them."""

    def __init__(self, draw, channels):
        super().__init__()
        middle, self.as_in_resnet = draw.randint(1, 80), draw.random() < 0.5
        self.first = nn.Conv2d(channels, middle, draw.choice([1, 3]), padding="same")
        self.second = nn.Conv2d(middle, channels, draw.choice([1, 3, 3]), padding="same")
        self.beside = nn.Conv2d(channels, channels, 3, padding=1, groups=draw.choice([1, channels]))

    def forward(self, x):
        y = self.second(functional.silu(self.first(x)))
        y = (y + x).relu() if self.as_in_resnet else x + functional.silu(y)
        return torch.cat([y, self.beside(x)], 1)[:, y.shape[1] // 2 :][:, : y.shape[1]] + y


class Attention(nn.Module):
    """Each cell attends to all the others, and a convolution of the values says where it is."""

    def __init__(self, draw, channels):
        super().__init__()
        self.heads, self.key, self.value = draw.randint(1, 3), draw.randint(1, 20), draw.randint(1, 70)
        made = self.heads * self.value
        self.parts = nn.Conv2d(channels, made + 2 * self.heads * self.key, 1)
        self.place = nn.Conv2d(made, made, 3, padding=1, groups=made)
        self.last = nn.Conv2d(made, channels, 1)

    def forward(self, x):
        height, width = x.shape[2:]
        parts = (self.parts(x) * 4).view(1, self.heads, -1, height * width)
        queries, keys, values = parts.split([self.key, self.key, self.value], dim=2)
        shares = (queries.transpose(2, 3) @ keys * self.key**-0.5).softmax(dim=3)
        attended = (values @ shares.transpose(2, 3)).view(1, -1, height, width)
        return self.last(attended + self.place(values.reshape(1, -1, height, width)))


def wide_network(seed):
    """With odd numbers of channels, enough for every kernel, on maps from one cell up."""
    draw = random.Random(seed)
    torch.manual_seed(seed)
    channels = draw.choice([draw.randint(1, 150), 16, 32, 64])
    blocks = [draw.choice([Block, Block, Attention])(draw, channels) for _ in range(2)]
    layers = nn.Sequential(nn.Conv2d(3, channels, 3, 2, 1), *blocks).eval()
    height, width = (draw.choice([1, 3, 5, draw.randint(6, 50), draw.randint(6, 50)]) for _ in range(2))
    return lambda x: [layers(x)], torch.rand(1, 3, height, width)


def compare(network, run, image, seed, count=7):
    """Check random edits at random cells, and give the numbers of the edits that were computed."""
    rng = np.random.default_rng(seed)
    network.keep(image[0].permute(1, 2, 0).clone())
    height, width = image.shape[2:]
    corners = rng.integers(-4, (width, height), (count, 2))
    rects = np.clip(np.hstack([corners, corners + rng.integers(1, 12, (count, 2))]), 0, (width, height) * 2)
    rects[0] = 0, 0, width, height
    edited = image.repeat(count, 1, 1, 1).permute(0, 2, 3, 1).contiguous()
    for each, (x0, y0, x1, y1) in zip(edited, rects, strict=True):
        each[y0:y1, x0:x1] = torch.rand(y1 - y0, x1 - x0, 3) * 2
    wanted = [rng.random(each.shape[:2]) < rng.choice([0, 0.01, 0.2, 1]) for each in network.maps]

    def pixels(worker, edits, parts):
        cuts = [edited[edit, y0:y1, x0:x1] for edit, (x0, y0, x1, y1) in zip(edits, parts, strict=True)]
        return torch.cat([cut.reshape(-1, 3) for cut in cuts])

    found = {}
    for edits, maps in network.run(wanted, rects, pixels, lambda maps: maps):
        found |= {edit: [each[place] for each in maps] for place, edit in enumerate(edits.tolist())}
    unchanged = [each[0] for each in network.unchanged(wanted)]
    for edit in range(count):
        plain = run(edited[edit : edit + 1].permute(0, 3, 1, 2))
        for ours, theirs, mask in zip(found.get(edit, unchanged), plain, wanted, strict=True):
            assert_close(ours, theirs[0].permute(1, 2, 0)[mask])
    return sorted(found)


def compare_whole_pass(network, run, image):
    """The outputs are read last first, and overwritten as an adapter may do."""

    def finish(maps):
        for place, theirs in reversed(list(enumerate(run(image)))):
            assert_close(maps[place], theirs[0].permute(1, 2, 0).detach())
            maps[place][:] = 0
        return len(maps)

    assert network.each_pass(1, lambda _: image[0].permute(1, 2, 0), finish) == [len(network.maps)]


def assert_close(ours, theirs):
    torch.testing.assert_close(torch.as_tensor(ours), theirs, rtol=1e-4, atol=2e-5)
