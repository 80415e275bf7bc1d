import hashlib

import numpy as np
import pytest

from whybox.errors import WhyboxError
from whybox.hashes import file_sha256, frame_sha1, json_sha256, quick_id

MIB = 1024 * 1024


def write_pattern(path, size):
    data = (bytes(range(251)) * (size // 251 + 1))[:size]
    path.write_bytes(data)
    return data


def test_quick_id_of_a_small_file(tmp_path):
    (tmp_path / "f").write_bytes(b"abc")
    assert quick_id(tmp_path / "f") == "q1:7b0393befdc28ff2a7c5e08fa8a38a4c845da5c600476eb01ae7b865fa344f18"


def test_hashes_of_a_large_file(tmp_path):
    data = write_pattern(tmp_path / "f", 17 * MIB)
    assert quick_id(tmp_path / "f") == "q1:fcd7d194f440e8cc2e930645de08faefbd6d7d74361efbf6b1e93c5d7e22add2"
    assert file_sha256(tmp_path / "f") == hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("size", [0, 8 * MIB + 1, 16 * MIB])
def test_quick_id_takes_each_byte_once_up_to_16_mib(tmp_path, size):
    data = write_pattern(tmp_path / "f", size)
    assert quick_id(tmp_path / "f") == "q1:" + hashlib.sha256(b"%d" % size + data).hexdigest()


@pytest.mark.parametrize("order", ["C", "F"])
def test_frame_sha1(order):
    pixels = np.arange(12, dtype=np.uint8).reshape(2, 2, 3).copy(order)
    assert frame_sha1(pixels) == "7ba638928055acaab7eaccadf73acaa111353420"


def test_json_sha256():
    expected = "0fbaef26a541f3055793e6c89ac2ec17152205e643f3909063919d1993847d6a"
    assert json_sha256({"b": [1.0, None], "a": True}) == expected
    assert json_sha256("求") == hashlib.sha256(b'"\\u6c42"').hexdigest()


@pytest.mark.parametrize("function", [quick_id, file_sha256])
def test_missing_file(tmp_path, function):
    with pytest.raises(WhyboxError, match=r"gone\.mp4.*missing_data"):
        function(tmp_path / "gone.mp4")
