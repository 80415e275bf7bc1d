"""Finding the animal in a box without the detector."""
