"""Named regions: where they are kept, how they are placed on a frame, and what hiding them does to a score."""
