"""A pretend GPU that computes real numbers on the CPU.

A tensor is on it if its storage is marked. It enforces the rules of a real device, rounds as CUDA does in float16, and
counts calls and transfers. It knows nothing of time, memory or cuDNN's algorithms.
"""

import collections
import contextlib
import os
import threading
from pathlib import Path
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CPU = torch.device("cpu")
_UNCHECKED = ("_parse_to", "device", "__set__", "_has_compatible_shallow_copy_type")
_MOVES = ("to", "cuda", "cpu", "type_as")
_READS = ("item", "tolist", "__float__", "__int__", "__bool__", "__contains__", "__index__", "nonzero")
_SLOW_IN_HALF = ("max_pool2d", "interpolate", "silu", "sigmoid")
_AT_START = """
import sys

if "--multiprocessing-fork" in sys.argv:
    from support.pretend_gpu import any_gpu

    gpu = any_gpu()
    gpu.__enter__()
"""
_autocast = threading.local()


def _storage(tensor):
    inside_vmap = torch._C._functorch.is_batchedtensor(tensor)
    return (torch._C._functorch.get_unwrapped(tensor) if inside_vmap else tensor).untyped_storage()


def _is_marked(tensor):
    with torch._C.DisableTorchFunction():
        return tensor.is_cpu and getattr(_storage(tensor), "on_pretend_gpu", False)


def _mark(tensor):
    with torch._C.DisableTorchFunction():
        if tensor.is_cpu:
            _storage(tensor).on_pretend_gpu = True
    return tensor


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


class PretendGpu(TorchFunctionMode):
    """`count` has the `calls` that gave a tensor on the device, the `reads` to the host, and the `bytes sent`."""

    def __init__(self, kind):
        super().__init__()
        self.device = torch.device(kind, 0)
        self.count = collections.Counter()

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = getattr(func, "__name__", "")
        if name == "__get__":
            return self._attribute(func, args)
        if name in _UNCHECKED:
            return func(*args, **kwargs)
        if name == "__deepcopy__":
            copied = func(*args, **kwargs)
            return _mark(copied) if _is_marked(args[0]) else copied
        if name in _MOVES:
            return self._move(func, name, args, kwargs)

        given = _tensors((args, kwargs))
        on_host = [tensor for tensor in given if not _is_marked(tensor)]
        here = len(on_host) < len(given)
        if here:
            self._check(func, name, args, [tensor for tensor in on_host if tensor.ndim])
        if kwargs.get("device") is not None:
            here = self._means_it(kwargs["device"])
            kwargs["device"] = CPU if here else kwargs["device"]
        if not here:
            return func(*args, **kwargs)
        if kwargs.get("generator") is not None:
            raise RuntimeError("A generator of the CPU cannot fill a tensor on the GPU")
        result = _rounded_as_on_cuda(func, name, args, kwargs)
        made = [tensor for tensor in _tensors(result) if not any(tensor is other for other in on_host)]
        self.count["calls"] += bool(made)
        for tensor in made:
            self._take(tensor)
        return result

    def _means_it(self, device):
        return isinstance(device, str | torch.device) and str(device).startswith(self.device.type)

    def _take(self, tensor):
        if self.device.type == "mps" and tensor.dtype == torch.float64:
            raise TypeError("MPS has no float64")
        return _mark(tensor)

    def _attribute(self, func, args):
        own = {"device": self.device, "is_cpu": False, f"is_{self.device.type}": True}
        attribute = getattr(func.__self__, "__name__", "")
        if attribute in own and isinstance(args[0], Tensor) and _is_marked(args[0]):
            return own[attribute]
        return func(*args)

    def _move(self, func, name, args, kwargs):
        source = args[0]
        goals = [each for each in (*args[1:], *kwargs.values()) if isinstance(each, Tensor | str | torch.device)]
        if name in ("cuda", "cpu"):
            moved = source
            here = name == "cuda"
        else:
            args, kwargs = tree_map(lambda each: CPU if self._means_it(each) else each, (args, kwargs))
            moved = func(*args, **kwargs)
            goal = goals[0] if goals else source
            here = _is_marked(goal) if isinstance(goal, Tensor) else self._means_it(goal)
        if here != _is_marked(source):
            moved = moved.clone()
            self._transfer(moved, to_device=here)
        return self._take(moved) if here else moved

    def _transfer(self, tensor, *, to_device):
        self.count.update({"bytes sent": tensor.nbytes} if to_device else {"reads": 1})

    def _check(self, func, name, args, on_host):
        """Refuse what a real device refuses of a call that has a tensor on it, and count what the call transfers."""
        if name in ("numpy", "__array__"):
            raise TypeError("A tensor on the GPU cannot become a NumPy array")
        if "mkldnn" in str(func):
            raise NotImplementedError(f"{func} has no kernel for the GPU")
        self.count["reads"] += name in _READS
        if not on_host or name in ("expand_as", "view_as"):
            return
        if name not in ("__getitem__", "__setitem__", "copy_"):
            raise RuntimeError(f"{name} was given tensors on the GPU and on the CPU")
        if name != "copy_" and not _is_marked(args[0]) and any(map(_is_marked, _tensors(args[1]))):
            raise RuntimeError("A tensor on the CPU was given indices on the GPU")
        for tensor in on_host:
            self._transfer(tensor, to_device=_is_marked(args[0]))


def _rounded_as_on_cuda(func, name, args, kwargs):
    in_half = getattr(_autocast, "on", False)
    if in_half and name in ("conv2d", "linear"):  # float16 goes in and comes out, and the sums are in float32
        return func(*(each.half().float() if isinstance(each, Tensor) else each for each in args), **kwargs).half()
    if in_half and name in ("pow", "__pow__"):  # autocast computes it in float32
        return func(args[0].float(), *args[1:], **kwargs)
    if name == "sqrt" and args[0].dtype == torch.float32:  # CUDA rounds a root correctly, and MKL does not
        return func(args[0].double()).float()
    if name in _SLOW_IN_HALF and args[0].dtype == torch.half and not args[0].requires_grad:  # the same numbers, sooner
        return func(args[0].float(), *args[1:], **kwargs).half()
    return func(*args, **kwargs)


@contextlib.contextmanager
def _pretend_autocast(device_type="cuda", dtype=None, enabled=True, **others):
    before = getattr(_autocast, "on", False)
    _autocast.on = enabled
    try:
        yield
    finally:
        _autocast.on = before


_CUDA = {
    "torch.cuda.is_available": lambda: True,
    "torch.cuda.is_initialized": lambda: False,
    "torch.cuda.device_count": lambda: 1,
    "torch.cuda.current_device": lambda: 0,
    "torch.cuda.get_device_name": lambda *device: "Pretend GPU",
    "torch.cuda.get_device_properties": lambda *device: mock.Mock(total_memory=2**33),
    "torch.cuda.set_device": lambda device: None,
    "torch.cuda.synchronize": lambda *device: None,
    "torch.cuda.empty_cache": lambda: None,
    "torch.cuda._lazy_init": lambda: None,
    "torch.backends.cudnn.version": lambda: 90000,
    "torch.autocast": _pretend_autocast,
    "torch.amp.autocast": _pretend_autocast,
    "torch.cuda.amp.autocast": lambda enabled=True: _pretend_autocast(enabled=enabled),
}
_MPS = {
    "torch.cuda.is_available": lambda: False,
    "torch.backends.mps.is_available": lambda: True,
    "torch.mps.synchronize": lambda: None,
    "torch.mps.empty_cache": lambda: None,
}


@contextlib.contextmanager
def pretend_gpu(kind="cuda"):
    """Within it there is one GPU, `cuda` or `mps`: in this thread, and in those that start meanwhile."""
    gpu = PretendGpu(kind)
    start = threading.Thread._bootstrap_inner

    def start_with_gpu(thread):
        with gpu:
            start(thread)

    patches = {**(_CUDA if kind == "cuda" else _MPS), "threading.Thread._bootstrap_inner": start_with_gpu}
    with contextlib.ExitStack() as stack:
        for name, stand_in in patches.items():
            stack.enter_context(mock.patch(name, stand_in))
        yield stack.enter_context(gpu)


def any_gpu():
    """A real CUDA device if there is one, and else the pretend one."""
    return contextlib.nullcontext() if torch.cuda.is_available() else pretend_gpu()


def path_for_workers(folder):
    """With this PYTHONPATH, each worker that is started has `any_gpu`."""
    (folder / "sitecustomize.py").write_text(_AT_START)
    return os.pathsep.join([str(folder), str(Path(__file__).parents[1])])
