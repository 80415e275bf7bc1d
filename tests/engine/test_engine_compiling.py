"""The kernels as they are compiled for other processors, with bounds checks, and where no cache can be written."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

RANDOM_NETWORKS = """
import torch
from support.random_networks import compare, compare_whole_pass, random_network, wide_network
from whybox_engine._cpu.network import CpuNetwork
from whybox_engine._torch.graph import Record

torch.set_grad_enabled(False)
for seed in range(20):
    for run, image in random_network(seed), wide_network(seed):
        network = CpuNetwork(Record(run, torch.rand_like(image)).graph(), torch)
        compare(network, run, image, seed)
        compare_whole_pass(network, run, image)
print(vectors.LANES, vectors.REGISTERS)
"""
IMPORT = "import gc; gc.disable()\nfrom whybox_engine._cpu import vectors\n"
x86 = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="it compiles for an x86")


def output_of(program, **variables):
    variables["PYTHONPATH"] = str(Path(__file__).parents[1])
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_no_load_or_store_is_out_of_bounds(tmp_path):
    past_the_end = """
import numba, numpy
try:
    numba.njit(lambda array: vectors.store(array, 5, vectors.load(array, 0, 4)))(numpy.zeros(8, numpy.float32))
except IndexError:
    print("checked")
"""
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    lines = output_of(IMPORT + RANDOM_NETWORKS + past_the_end, **checked)
    assert lines[-1] == "checked"


@x86
def test_avx2_where_no_cache_can_be_written():
    read_only = """
import numba.core.caching
def refuse(self):
    raise PermissionError
numba.core.caching._CacheLocator.ensure_cache_path = refuse
"""
    program = read_only + IMPORT + RANDOM_NETWORKS
    assert output_of(program, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+fma") == ["8 16"]


def test_blocks_of_the_shape_that_neon_has(tmp_path):
    program = IMPORT + "vectors.LANES, vectors.REGISTERS = 4, 32\n" + RANDOM_NETWORKS
    assert output_of(program, NUMBA_OPT="0", NUMBA_CACHE_DIR=str(tmp_path)) == ["4 32"]


def test_compiling_is_announced_and_is_repeated_only_if_the_cache_is_cut_short(tmp_path):
    with_little_to_compile = """
from whybox.progress import listening
from whybox_engine._cpu import machine_code, vectors
machine_code.follow = vectors.inlined(lambda instructions, code, memory, job, part: None)
with listening(print):
    machine_code.load_or_compile(1, 2, 3, 4, 5)
"""
    (said,) = output_of(with_little_to_compile, NUMBA_CACHE_DIR=str(tmp_path))
    assert said.startswith("Preparing the fast engine")
    assert output_of(with_little_to_compile, NUMBA_CACHE_DIR=str(tmp_path)) == []
    (kept,) = tmp_path.rglob("*.nbc")
    kept.write_bytes(kept.read_bytes()[:100])
    assert output_of(with_little_to_compile, NUMBA_CACHE_DIR=str(tmp_path)) == [said]
