"""Prints what a workbench answers to a user who cannot write its project: `python as_user.py WRITABLE READ_ONLY`.

Root may write anywhere, so it becomes another user. Python itself may lie where that user cannot read, which is why
the same requests are first made on a writable project: that imports all that they need.
"""

import json
import os
import sys

import whybox
from support.workbench import finished, serving

NOBODY = 65534
REGISTRY = whybox.Registry.discover()
CLICK = {"source": "src-001", "model": "mdl-001", "frame": 0, "detection": 0}
REGION = {"name": "food", "kind": "arena", "on": "src-001", "shape": {"circle": [30, 30, 10]}}


def answers(folder):
    with serving(folder, registry=REGISTRY) as workbench:
        http = workbench.http
        reads = ("api/pulse", "api/project", "api/regions", "api/sources/src-001/frames/9/detections?model=mdl-001")
        return {
            "user": os.getuid(),
            "reads": [http.get(address).status_code for address in reads],
            "click": finished(http, http.post("api/explore/explain", json=CLICK))["state"],
            "writes": [
                http.post("api/explore/keep", json=CLICK).json(),
                http.post("api/regions", json=REGION).json(),
                http.post("api/items/remove", json={"ids": ["src-001"]}).json(),
            ],
        }


if __name__ == "__main__":
    writable, read_only = sys.argv[1:]
    if os.getuid() == 0:
        answers(writable)
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    print(json.dumps(answers(read_only)))
