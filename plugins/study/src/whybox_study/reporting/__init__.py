"""One HTML file with the verdict, the figures, the checks and the methods."""
