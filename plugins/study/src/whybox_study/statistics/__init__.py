"""Tables per event, per animal and per group, with intervals over animals."""
