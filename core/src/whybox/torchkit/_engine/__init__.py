"""Scores many edits of one frame by computing only what an edit changes and the question reads.

`tracing` records a network's calls; `rules`, `rewrites` and `graph` turn them into steps on cells. `plan` finds
the `cells` that are both changed and read, and `executor` computes them, `gathering` all others from the `kept`
maps. `network` is the front of all that. `editor` joins it to an adapter, whose `readings` say what is read:
for a grid detector, the target and the `rivals` within `reach`.
"""
