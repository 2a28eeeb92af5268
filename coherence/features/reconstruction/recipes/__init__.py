"""Recipes that train reconstruction systems."""
