"""ONNX exports, without torch. `export` finds every shape and constant, and cuts the convolutions from the decoding.

`rules` and `graph` make steps of the first part, and `heads` recognises the second. Whatever is not understood is run
by ONNX Runtime, in `pieces`. `host` has the adapter.
"""
