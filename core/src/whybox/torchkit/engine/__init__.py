"""Scores many edits of one frame by computing only what an edit changes and the question reads.

`tracing` records a network's calls, `rules` and `graph` turn them into steps on cells, `plan` finds
the cells that are both changed and read, and `executor` computes them for a batch of edits.
`editor` joins that to an adapter, and `rivals` and `reach` decide what a grid detector must read.
"""
