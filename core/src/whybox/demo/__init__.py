"""The built-in clip and detector of `whybox demo`."""
