"""The study's four models, which read a passage together with the conversation so far."""
