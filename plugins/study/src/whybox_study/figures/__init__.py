"""`whybox figure`: figures for a paper, from a run. `api.draw` gives them to the report."""
