"""People rate generated replies: making a round, its deck, and what comes of it."""
