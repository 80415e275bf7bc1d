"""Explaining one detection in memory. Nothing here knows of a project."""
