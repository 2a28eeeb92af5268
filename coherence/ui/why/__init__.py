"""The panels under an example: Why, and What if."""
