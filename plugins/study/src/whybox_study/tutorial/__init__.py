"""`whybox tutorial`: drawn videos, and two detectors that are equally good for different reasons."""
