"""Whatever is wrong with OpenCV, the user gets the commands that mend it."""

import importlib.metadata
import os
import re
import subprocess
import sys

import pytest

from whybox.installing import _opencv

# Calls the command line as often as it is asked to, since a Python of its own for each call takes long.
COMMANDS = """
import sys, click.testing
from whybox.cli import program
for arguments in sys.argv[1:]:
    result = click.testing.CliRunner().invoke(program, arguments)
    print(result.exit_code, result.output.replace("\\n", " "))
import whybox, whybox_evaluation
for call in (
    lambda: whybox.load_model("best.onnx"),
    lambda: whybox_evaluation.evaluate(".", ap="coco"),
    lambda: whybox_evaluation.grab("a.png", "g"),
):
    try:
        call()
    except whybox.WhyboxError as error:
        print(1, error)
"""
# Like the real one, this loader fails in another way the second time.
WITHOUT_LIBGL = """
import sys
if hasattr(sys, "OpenCV_LOADER"):
    raise ImportError("recursion is detected during loading")
sys.OpenCV_LOADER = True
raise ImportError("libGL.so.1: cannot open shared object file: No such file or directory")
"""


def run_with(folder, cv2, *arguments):
    (folder / "cv2.py").write_text(cv2)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("cv2", "cause", "package"),
    [
        (WITHOUT_LIBGL, "libGL.so.1", "opencv-python-headless"),
        ("", "when one of two OpenCV packages is removed", "opencv-python"),
        ("raise ModuleNotFoundError(\"No module named 'cv2'\", name='cv2')", "No module named", "opencv-python"),
    ],
    ids=["no libGL", "half removed", "missing"],
)
def test_commands_and_python_give_the_remedy(tmp_path, cv2, cause, package):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    (tmp_path / "a.txt").write_text("")
    commands = [
        "demo --json",
        "explain a.png --model m.onnx --project p --patch-size 8",
        "grab a.png --out g",
        "doctor p",
    ]
    said = run_with(tmp_path, cv2, "-c", COMMANDS, *commands).stdout.splitlines()
    assert len(said) == len(commands) + 3
    for line in said:
        assert line.startswith("1 ") and "internal_error" not in line
        assert cause in line and re.search("uninstall (-y )?opencv-", line)
        assert package in line.partition(" install ")[2]


def test_doctor_outlives_an_opencv_that_kills_python(tmp_path):
    done = run_with(tmp_path, "import os; os._exit(135)", "-m", "whybox", "doctor", "p")
    assert done.returncode == 1
    assert "OpenCV crashes Python" in done.stdout


@pytest.fixture
def having(tmp_path, monkeypatch):
    """Makes these the installed OpenCV packages."""

    def install(*names, installer="pip"):
        packages = {}
        for name in names:
            folder = tmp_path / f"{name}.dist-info"
            folder.mkdir(exist_ok=True)
            (folder / "METADATA").write_text(f"Name: {name}\nVersion: 4.12\n")
            (folder / "INSTALLER").write_text(f"{installer}\n")
            packages[name] = importlib.metadata.Distribution.at(folder)
        monkeypatch.setattr(_opencv, "_installed", lambda: packages)

    return install


def test_one_opencv_is_no_clash_and_keeps_its_kind(having):
    having("opencv-python", "opencv-python-headless", installer="conda")
    assert _opencv.several_packages() is None
    having("opencv-contrib-python-headless")
    assert _opencv.several_packages() is None
    assert "opencv-contrib-python-headless" in _opencv.replacement().partition("and then")[2]
