"""The parts of the Workspace screen."""
