"""Proof that an explanation is of the same detection, from the same detector, whichever engine computed it."""
