"""Prompts and raw outputs, exactly as they were."""

from coherence.views.markup import Html, join, tag


def verbatim(title: str, **texts: str | None) -> Html:
    """Draw prompts or raw outputs exactly as they were, each under its argument's name."""
    blocks = [
        join([tag("div", "co-label", name.replace("_", " ").capitalize()), _block(text)])
        for name, text in texts.items()
        if text
    ]
    return tag("div", "", tag("strong", "", title), *blocks)


def _block(text: str) -> Html:
    return tag("div", "co-verbatim", text, tabindex=0)
