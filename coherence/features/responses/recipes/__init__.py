"""Training recipes for small generators that can both write and select replies."""
