"""A detector that is ready to use, and how one is opened."""
