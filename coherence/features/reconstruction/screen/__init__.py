"""The parts of the Reconstruct screen."""
