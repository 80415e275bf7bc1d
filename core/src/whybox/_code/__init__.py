"""Which code computed a number, so that the results of edited code are never reused."""
