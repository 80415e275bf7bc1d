"""This plugin's answers to the questions of the report, and the steps that lead to them."""
