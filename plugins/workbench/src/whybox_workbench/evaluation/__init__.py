"""The routes of the Evaluate screens, which need the evaluation plugin."""
