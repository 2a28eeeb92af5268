"""The routes of the Rate screen's deck."""

from collections import Counter
from collections.abc import Sequence

from coherence.features.rating import deck
from coherence.records.jobs import Json
from coherence.records.rounds import Rating, Round
from coherence.store.workspace import Workspace
from coherence.ui.deck.routes import DeckCall, acknowledge, card_json, routes

PREFIX = "/api/rounds"
_CARDS_AHEAD = 100
_UNDO_DEPTH = 30


def save(workspace: Workspace, round_: Round, call: DeckCall) -> Json:
    """Store the ratings that the browser sent, and acknowledge them."""

    def store(entries: Sequence[Json]) -> None:
        # The deck sends reasons with every entry, though a round offers none.
        fields = ({k: v for k, v in entry.items() if k != "reasons"} for entry in entries)
        deck.record_ratings(workspace, round_, list(map(Rating.model_validate, fields)))

    return acknowledge(call.entries, store)


def cards(workspace: Workspace, round_: Round, call: DeckCall) -> Json:
    """Return the next cards and, without a position, the entries that the rater could undo."""
    answers = deck.answers_of(workspace, round_, call.rater)
    coming = deck.queue(workspace, round_, call.rater, skipped=call.skipped)[:_CARDS_AHEAD]
    last = answers[-_UNDO_DEPTH:] if call.position is None else []
    found = deck.cards_of(workspace, round_, [*coming, *(entry.code for entry in last)])
    reply: Json = {
        "cards": [card_json(found[code]) for code in coming],
        "has_skipped": any(entry.kind == "skip" for entry in answers),
    }
    if call.position is None:
        reply["history"] = [{"entry": dict(e), "card": card_json(found[e.code])} for e in last]
    return reply


def progress(workspace: Workspace, round_: Round, call: DeckCall) -> Json:
    """Count the round's replies, and those that this rater has rated fully or skipped in part."""
    answers = deck.answers_of(workspace, round_, call.rater)
    rated = Counter(deck.shown_by(entry.code) for entry in answers if entry.kind == "rating")
    aspects = len(round_.settings.aspects)
    return {
        "replies": len(workspace.rounds.positions(round_.id)) // aspects,
        "rated": list(rated.values()).count(aspects),
        "skipped": len({deck.shown_by(entry.code) for entry in answers if entry.kind == "skip"}),
    }


ROUTES = routes(PREFIX, DeckCall, lambda here, id: here.rounds.get(id), (save, cards, progress))
