"""Conversational question answering: plain answering, and interviews with hints."""
