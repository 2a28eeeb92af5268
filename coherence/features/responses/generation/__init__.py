"""Reply generation, scored by word overlap with the references."""
