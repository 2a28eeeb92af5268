"""The systems that answer questions about a passage."""
