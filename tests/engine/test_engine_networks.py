"""Both executors against plain forward passes, on random small networks."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from support.random_networks import compare, compare_whole_pass, random_network, wide_network
from whybox_engine._cpu import network as cpu
from whybox_engine._cpu import tables, worker
from whybox_engine._cpu.program import Program
from whybox_engine._gpu import network as gpu
from whybox_engine._plan import Plan
from whybox_engine._steps import Unsupported
from whybox_engine._torch.graph import Record

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def compiled(run, image):
    return cpu.CpuNetwork(Record(run, torch.rand_like(image)).graph(), torch)


def in_windows(run, image):
    return gpu.GpuNetwork(Record(run, torch.rand_like(image)), torch.device("cpu"))


def check(run, image, seed, executor=compiled, count=7):
    network = executor(run, image)
    computed = compare(network, run, image, seed, count)
    if executor is compiled:
        compare_whole_pass(network, run, image)
    return len(computed)


def check_seeds(make, seeds, executor=compiled):
    computed = 0
    for seed in seeds:
        print("seed", seed)
        computed += check(*make(seed), seed, executor)
    assert computed > 2 * len(seeds)


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_random_networks(first):
    check_seeds(random_network, range(first, first + 100))


def test_wide_networks():
    check_seeds(wide_network, range(80))


def test_the_wide_networks_reach_every_kernel():
    graphs = [compiled(*wide_network(seed)).graph for seed in range(12)]
    instructions = np.concatenate([each for graph in graphs for each in Program(graph).instructions.values()])
    assert (instructions["kind"] == tables.ATTEND).any()
    for adding in (tables.ADD_NOTHING, tables.ADD_BEFORE, tables.ADD_AFTER):
        tiled = instructions["first_tile_term"][instructions["adding"] == adding] >= 0
        assert set(tiled) == {True, False}
    assert not any(step.is_whole for graph in graphs for step in graph.steps)


@pytest.mark.parametrize("make", [random_network, wide_network])
def test_threads_that_share_each_step_of_a_large_network(make, monkeypatch):
    monkeypatch.setattr(cpu, "_MEMORY", 1)
    monkeypatch.setattr(worker, "_WORTH_SHARING", 1)
    torch.set_num_threads(3)
    check_seeds(make, range(400, 420))


def test_no_number_depends_on_the_number_of_threads(monkeypatch):
    monkeypatch.setattr(worker, "_WORTH_SHARING", 1)
    for seed in range(8):
        run, image = wide_network(seed)
        network, found = compiled(run, image), []
        for threads in (1, 3):
            torch.set_num_threads(threads)
            monkeypatch.setattr(cpu, "_MEMORY", 1)
            network.keep(image[0].permute(1, 2, 0))
            found.append(network.maps[0].copy())
        np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_random_networks_in_windows_as_on_a_gpu(first, monkeypatch):
    torch.set_num_threads(1)
    monkeypatch.setattr(gpu, "_MOST_IN_A_STEP", 2**20 if first else 2**9)
    check_seeds(random_network, range(first, first + 100), in_windows)
    check_seeds(wide_network, range(first, first + 10), in_windows)


def test_only_what_is_changed_and_read_is_computed():
    first, second = nn.Conv2d(3, 4, 3, 2, 1), nn.Conv2d(4, 4, 3, 1, 1)
    graph = Record(lambda x: [second(first(x).relu())], torch.rand(1, 3, 40, 40)).graph()
    assert len(graph.steps) == 3  # the image and two convolutions, one with its activation
    wanted = np.zeros((20, 20), bool)
    wanted[10, 10] = True  # reads cells 9 to 11 of the first layer, and so pixels 17 to 23
    plan = Plan(graph, [wanted], np.array([[0, 0, 17, 40], [0, 0, 18, 20], [24, 24, 40, 40]]))
    assert plan.edits.tolist() == [1]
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
    assert [seed for seed in range(4) if check(run, torch.rand(1, 3, 20, 20), seed)]


def test_a_square_is_not_taken_for_a_scaling():
    torch.manual_seed(0)
    layer = nn.Conv2d(3, 4, 3)
    assert [
        seed for seed in range(4) if check(lambda x: [(y := layer(x)).mul(other=y)], torch.rand(1, 3, 20, 20), seed)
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
        check(run, torch.rand(1, 3, 20, 20), seed=4)


def test_a_full_gpu_halves_the_batch():
    network = in_windows(lambda x: [x * 2], torch.zeros(1, 3, 4, 4))
    network.keep(torch.zeros(4, 4, 3))

    def pixels(worker, edits, parts):
        if len(edits) > 2:
            raise torch.OutOfMemoryError
        return torch.from_numpy(edits).float()[:, None].expand(-1, 3)

    done = list(network.run([np.ones((4, 4), bool)], np.array([[0, 0, 1, 1]] * 7), pixels, lambda maps: maps[0]))
    assert torch.cat([maps[:, 0, 0] for _, maps in done]).tolist() == [0, 2, 4, 6, 8, 10, 12]


def test_torch_keeps_its_threads():
    before = torch.get_num_threads()
    check(*random_network(1), seed=1, count=100)
    assert torch.get_num_threads() == before
