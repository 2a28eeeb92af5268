"""Finding utterances that resemble GOLD."""
