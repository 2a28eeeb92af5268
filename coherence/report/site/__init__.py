"""The published site: pins, leaderboards and the explorer, as static files. See README.md."""
