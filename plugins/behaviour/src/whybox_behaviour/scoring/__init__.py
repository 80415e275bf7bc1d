"""The agreement with the bouts that a person has scored."""
