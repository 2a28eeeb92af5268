"""A short tour of the demo."""

STOPS: tuple[tuple[str, str, dict[str, str], str], ...] = (
    (
        "reconstruct",
        "dialogues",
        {},
        "Follow a misplaced turn across the columns. The arrow keys step.",
    ),
    ("entail", "hypotheses", {}, "See how many answers flip when the turns are shuffled."),
    ("curate", "", {}, "Mark three candidates as wrong, and the question is ready to freeze."),
    ("select", "questions", {}, "Find the false candidate that a language model prefers to GOLD."),
    ("interview", "passages", {"view": "replay"}, "Watch hints lead a model to the answer."),
    ("results", "", {}, "Compare the systems. Pin a chart, and send it from the Present screen."),
)


"""Each is a screen, its demo dataset, the rest of its address, and what to do there."""
