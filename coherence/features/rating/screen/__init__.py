"""The parts of the Rate screen."""
