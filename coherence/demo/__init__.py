"""The demo: its data, and its recorded workspace."""
