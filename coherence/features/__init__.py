"""One folder for each feature. Each exports a `FEATURE`, and imports no other."""
