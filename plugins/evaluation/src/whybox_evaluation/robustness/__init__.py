"""Whether a detector still works in another lab's light, focus and magnification."""
