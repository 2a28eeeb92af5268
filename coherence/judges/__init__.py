"""Judges: models that score a reply in its context."""
