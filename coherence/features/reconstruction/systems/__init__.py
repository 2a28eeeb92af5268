"""Systems that put shuffled turns in order."""
