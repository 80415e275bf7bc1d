import json

import cv2

import whybox

WHYBOX_API = 1


def open_blobs(source, options):
    settings = json.loads(source.path.read_bytes())
    darker_than, full_area = settings["darker_than"], settings["full_area"]

    def detect(frame):
        dark = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) < darker_than
        blobs = cv2.connectedComponentsWithStats(dark.astype("uint8"))[2][1:]
        blobs = blobs[blobs[:, 2] < frame.shape[1]]  # one as wide as the frame is the arena's wall
        return [(x, y, x + w, y + h, min(1, area / full_area)) for x, y, w, h, area in blobs]

    return whybox.BlackBox(detect, options, class_names=["animal"])


@whybox.hookimpl
def whybox_adapters():
    about = "a blob detector's settings (.blobs)"
    return [whybox.Backend(name="blobs", description=about, open=open_blobs, accepts=lambda s: s.suffix == ".blobs")]
