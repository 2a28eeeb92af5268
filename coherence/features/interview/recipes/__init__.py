"""The training recipes for the four readers."""
