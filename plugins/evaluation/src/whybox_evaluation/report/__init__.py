"""An evaluation as text, files, plots and a page."""
