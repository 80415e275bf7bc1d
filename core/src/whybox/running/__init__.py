"""Runs: choosing what to explain, the loop over events, and where the work is done."""
