"""The demo that fills a new workspace."""
