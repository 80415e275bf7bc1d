"""Torch models: `trace` records their calls, `rules` and `graph` make steps of those, and `host` has the adapter."""
