"""Scores many edits of one frame by computing only what an edit changes and the question reads.

`trace` records a network's calls; `rules`, `rewrites` and `graph` turn them into steps on cells. `plan` finds
the `cells` that are both changed and read, and `executor` computes them, taking all other `rows` from the
`kept_maps`. On a GPU, `windows` does that. `network` is the front of all that. `editor` gives it the edits' `patches`,
and joins it to its `host` adapter, whose `readings` say what is read: for a grid detector, the target and the `rivals`
within `reach`.
"""
