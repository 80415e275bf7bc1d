"""Making labels: their files, and the boxes that a click or a model suggests."""
