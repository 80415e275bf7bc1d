"""Checkpoints in the format before torch 1.6, which torch 2.16 no longer reads safely."""

import zipfile

import pytest
import torch
from torch import nn

import whybox
from support.study import refusal
from whybox.torchkit import load_checkpoint


def saved(content, path):
    torch.save(content, path, _use_new_zipfile_serialization=False)
    assert not zipfile.is_zipfile(path)
    return path


def test_g9_the_old_format_loads_with_every_torch(tmp_path):
    network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Conv2d(4, 2, 1)).eval()
    grid = torch.arange(12.0).reshape(3, 4)
    tensors = [grid, grid.T[1:], torch.zeros(0), torch.tensor(7), grid > 4, grid.half(), grid.bfloat16(), grid.double()]
    path = saved({"model": network, "tensors": tensors}, tmp_path / "old.pt")

    loaded = load_checkpoint(whybox.ModelSource(path))

    torch.testing.assert_close(loaded["tensors"], tensors, rtol=0, atol=0)
    frame = torch.rand(1, 3, 8, 8)
    assert torch.equal(loaded["model"](frame), network(frame))


@pytest.mark.filterwarnings("ignore:Couldn't retrieve source code")
def test_layers_whose_source_code_was_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.serialization.get_source_lines_and_file", None)
    network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU())
    loaded = load_checkpoint(whybox.ModelSource(saved({"model": network, "epoch": 3}, tmp_path / "old.pt")))
    frame = torch.rand(1, 3, 8, 8)
    assert torch.equal(loaded["model"](frame), network(frame))


def test_tensors_that_reach_beyond_the_part_that_is_read_first(tmp_path):
    tensor = torch.arange(5_000_000, dtype=torch.int32)
    assert torch.equal(load_checkpoint(whybox.ModelSource(saved(tensor, tmp_path / "old.pt"))), tensor)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-1],
        lambda content: content[:-48] + bytes([9]) + content[-47:],
        lambda content: content[:5] + b"\x00" + content[6:],
        lambda content: content[: content.rindex(b"\x80\x02]")] + b"\x80\x02].",
    ],
    ids=["cut short", "another number of elements", "another magic number", "no data"],
)
def test_a_damaged_one_is_refused(tmp_path, damage):
    path = saved(torch.ones(10), tmp_path / "old.pt")
    path.write_bytes(damage(path.read_bytes()))
    with refusal("model_load_failed", "old.pt is damaged"):
        load_checkpoint(whybox.ModelSource(path))
