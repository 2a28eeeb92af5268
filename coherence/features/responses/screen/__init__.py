"""The parts of the Select screen."""
