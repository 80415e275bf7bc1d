"""A result in words, tables and figures."""
