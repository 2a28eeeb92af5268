"""Curating response-selection sets: from retrieval, through judgements, to a frozen version."""
