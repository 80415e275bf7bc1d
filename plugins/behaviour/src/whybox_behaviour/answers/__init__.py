"""The answer to the report's question on times, bouts and latencies, and the steps that lead to it."""
