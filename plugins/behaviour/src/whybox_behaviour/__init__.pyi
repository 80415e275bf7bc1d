from .api import behaviour as behaviour
from .correction.drawing import draw_sample as draw_sample
from .correction.sample import Sample as Sample
from .detections.loading import load_detections as load_detections
from .detections.recording import Detections as Detections
from .detections.recording import Recording as Recording
from .result import Behaviour as Behaviour
