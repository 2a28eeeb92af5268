"""The parts of the Entail screen."""
