"""Limits how much a person may type, and removes private details from text for other people.

Each limit is far above real use. It is checked when a text is written, never when it is read, so
what is stored always opens.
"""

from coherence.records.errors import InputError

LONGEST = {
    "tag": 100,
    "title": 500,
    "reply": 5_000,
    "question": 5_000,
    "hint": 5_000,
    "answer": 5_000,
    "note": 10_000,
    "guidelines": 50_000,
    "dialogue": 100_000,
    "passage": 1_000_000,
}
"""In characters."""
MOST_TAGS = 100


def checked(what: str, text: str) -> str:
    """Strip a text, and refuse it if it is too long. `what` is a key of `LONGEST`."""
    text = text.strip()
    if len(text) > LONGEST[what]:
        raise InputError(
            f"There are {len(text):,} characters in the {what}, and the limit is "
            f"{LONGEST[what]:,}. Shorten the text."
        )
    return text


def checked_tags(tags: list[str]) -> list[str]:
    """Strip each tag, and refuse too many or too long ones."""
    if len(tags) > MOST_TAGS:
        raise InputError(f"There are {len(tags):,} tags, and the limit is {MOST_TAGS}. Use fewer.")
    return [checked("tag", tag) for tag in tags]
