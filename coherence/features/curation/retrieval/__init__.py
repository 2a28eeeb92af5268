"""Finds utterances that resemble GOLD."""
