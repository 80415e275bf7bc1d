"""Runs: explaining many events of a project, in this process or on workers."""
