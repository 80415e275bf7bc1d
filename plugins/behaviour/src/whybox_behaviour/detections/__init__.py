"""The detections of each video, from its table or from a model, with the time of each frame."""
