"""The share of time, corrected by a sample of frames that a person has marked."""
