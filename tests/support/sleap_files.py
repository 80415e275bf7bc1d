"""Files of keypoints, as sleap-io writes them."""

import sleap_io as sio
from click.testing import CliRunner
from sleap_io.io.cli import cli as sio_cli


def video(name, frames=9):
    return sio.Video(name, open_backend=False, backend_metadata={"shape": [frames, 96, 128, 3]})


def saved(content, path, **options):
    sio.save_slp(content, str(path), **options)
    return path


def exported(slp, name, *options):
    done = CliRunner().invoke(sio_cli, ["export", str(slp), "-o", str(slp.with_name(name)), *options])
    assert done.exit_code == 0, done.output
    return slp.with_name(name)
