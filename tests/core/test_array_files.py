"""Reading .npz files: in many threads, as NumPy reads them, and with only real damage called damage."""

import ast
import contextlib
import gc
import io
import re
import threading
import zipfile

import numpy as np
import pytest

from support.shared import ROOT
from support.study import refusal
from whybox import WhyboxError
from whybox.files import read_arrays

ARRAYS = {
    "map": np.linspace(-1, 1, 700 * 500, dtype=np.float32).reshape(700, 500),
    "by columns": np.asfortranarray(np.arange(24.0).reshape(2, 3, 4)),
    "big-endian": np.arange(3, dtype=">i4"),
    "flags": np.array([True, False]),
    "empty": np.empty((0, 4)),
    "text": np.array("翅 (wing), 'left'"),
    "records": np.array([(1, (2.0, 3.0))], [("count (n)", "u1"), ("True", "f8", (2,))]),
}


def packed(save=np.savez_compressed, **arrays):
    content = io.BytesIO()
    save(content, **arrays)
    return content.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_come_back_as_numpy_saved_them(save):
    found = read_arrays(io.BytesIO(packed(save, **ARRAYS)))
    assert list(found) == list(ARRAYS)
    for name, array in ARRAYS.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape)
        assert np.array_equal(found[name], array)
        assert found[name].flags.writeable


@contextlib.contextmanager
def parsing_elsewhere():
    """At each collection of garbage, which is made to come all the time, another thread parses Python text."""

    def parse(phase, _):
        if phase == "start" and threading.current_thread() is threading.main_thread():
            other = threading.Thread(target=ast.parse, args=("1",))
            other.start()
            other.join()

    before = gc.get_threshold()
    gc.callbacks.append(parse)
    gc.set_threshold(1)
    try:
        yield
    finally:
        gc.set_threshold(*before)
        gc.callbacks.remove(parse)


def test_a_map_is_read_while_another_thread_parses_python(study):
    run = study.explain(detection=0)
    expected = run.map("ev-0001")
    with parsing_elsewhere():
        found = run.map("ev-0001")
    np.testing.assert_array_equal(found, expected)


def test_no_source_file_loads_arrays_with_numpy():
    sources = [*ROOT.glob("core/src/**/*.py"), *ROOT.glob("plugins/*/src/**/*.py")]
    assert len(sources) > 100
    assert [path.name for path in sources if re.search(r"\b(np|numpy)\.load\(", path.read_text("utf-8"))] == []


def test_any_changed_or_missing_byte_is_damage_or_changes_no_number():
    content = packed(roi=np.arange(4))
    variants = [content[:length] for length in range(len(content))]
    for place in range(len(content)):
        for bits in (1, 0x80, 0xFF):
            variants.append(content[:place] + bytes([content[place] ^ bits]) + content[place + 1 :])
    refused = 0
    for variant in variants:
        try:
            found = read_arrays(io.BytesIO(variant))
        except WhyboxError as error:
            assert error.code == "missing_data" and "damaged" in error.message
            refused += 1
        else:
            assert all(array.tolist() == [0, 1, 2, 3] for array in found.values())
    assert refused > 2 * len(content)


@pytest.mark.parametrize(
    "header",
    [
        {"descr": "<f8", "shape": (10**6, 10**6)},
        {"descr": "<f8", "shape": (-1, -1)},
        {"descr": "|O", "shape": (1,)},
        {"descr": "nonsense", "shape": (1,)},
    ],
)
def test_a_header_that_does_not_fit_its_data_is_damage(tmp_path, header):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("a.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {**header, "fortran_order": False})
        member.write(bytes(8))
    with refusal("missing_data", "a.npz: it is damaged"):
        read_arrays(tmp_path / "a.npz")


@pytest.mark.parametrize("failure", [MemoryError, SystemError])
def test_a_failure_of_this_machine_is_not_called_damage(study, monkeypatch, failure):
    def fail(*arguments):
        raise failure

    run = study.explain(detection=0)
    monkeypatch.setattr(zipfile.ZipExtFile, "read", fail)
    with pytest.raises(failure):
        run.map("ev-0001")


def test_a_missing_file_is_called_missing(tmp_path):
    with refusal("missing_data", "a.npz: it is missing"):
        read_arrays(tmp_path / "a.npz")
