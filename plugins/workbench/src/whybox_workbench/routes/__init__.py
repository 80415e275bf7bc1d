"""The routes of each screen. Each parses, calls the Python API, and answers."""
