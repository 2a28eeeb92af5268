"""The explorer: a table of examples, its slices, and one example in full. See README.md."""
