"""The deck: the keyboard-driven cards on which raters judge replies, one at a time."""
