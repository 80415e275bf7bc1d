"""The executor for a CPU. Each worker has a copy of the kept maps, and takes one edit at a time through all the steps.

`layout` gives each map its place, and `program` turns the steps into the `tables` of instructions, with `shortcuts`
added by their convolutions. `interpreter` follows them as `machine_code`, without Python's lock, by the kernels of
`products`, `winograd`, `channelwise` and `attention`. Those are written with `vectors`. A `worker` has the memory, and
runs the few steps that need Python. `network` is the front of all that.
"""
