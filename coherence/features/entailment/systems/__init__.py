"""Systems that judge whether a hypothesis follows from a dialogue."""
