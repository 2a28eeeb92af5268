"""Li et al.'s four models, which read a passage together with the conversation so far."""
