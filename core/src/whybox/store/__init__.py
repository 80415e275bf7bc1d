"""The project and run files. Nothing else in whybox knows their formats."""
