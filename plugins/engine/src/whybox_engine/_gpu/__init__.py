"""The executor for a GPU, in torch. `network` takes many edits at once through the steps, in `windows`.

Those take their other cells from the `kept_maps`, and the `operations` are on matrices with a row for each cell.
"""
