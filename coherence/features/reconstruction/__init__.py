"""Dialogue reconstruction: a system puts shuffled turns back in order."""
