"""A dialogue in each record: our exports, chat logs, DialogSum, ConvEnt and Chan et al.'s files."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from coherence.formats.fields import META, Row, RowError, as_text, as_truth, unpacked
from coherence.formats.files.json_values import Entry, transposed
from coherence.formats.names import quoted, squashed
from coherence.formats.parsed import Collector, group_repeats
from coherence.formats.readers import roles
from coherence.formats.readers.messages import is_message
from coherence.formats.readers.score_columns import is_numeric, rating_columns
from coherence.formats.readers.turns import is_tree, is_verbatim, tagged, turns_of
from coherence.records.items import Claim, Dialogue, Item, Turn
from coherence.records.orders import arranged, is_permutation

Build = Callable[[Row, str, tuple[Turn, ...]], Item]

_ID = (*roles.ID, "uuid")
_SPEAKERS = ("speakers", "roles", "speaker_list", "speaker_ids")
_PROMPT = ("prompt", "question", "instruction", "input", "context", "history")


def dialogue_from(row: Row, id: str, turns: tuple[Turn, ...]) -> Dialogue:
    """Build a dialogue from its turns, with the group and correct order that its row gives."""
    if not any(turn.text for turn in turns):
        raise RowError("The dialogue has no turns.")
    return Dialogue(
        id=id,
        group=row.optional(*roles.GROUP) or None,
        turns=turns,
        correct_order=row.integers("correct_order") or None,
    )


def claim_from(row: Row, id: str, turns: tuple[Turn, ...]) -> Claim:
    """Build an entailment item from a dialogue's turns and its row's hypothesis and label."""
    span = row.integers("evidence", "conflict_pair")
    if span and not (len(span) <= 2 and 0 <= span[0] <= span[-1] < len(turns)):
        raise RowError(f"The evidence should be a first and last turn, from 0 to {len(turns) - 1}.")
    marked = row.get("annotated")
    return Claim(
        **dict(dialogue_from(row, id, turns)),
        hypothesis=row.text(*roles.HYPOTHESIS),
        label=as_truth(row.need(*roles.LABEL), "label"),
        evidence=(span[0], span[-1]) if span else None,
        annotated=row.has("conflict_pair") if marked is None else as_truth(marked, "annotated"),
    )


def read_dialogues(entries: Iterable[Entry], out: Collector, build: Build = dialogue_from) -> None:
    """Read records that each hold a whole dialogue, making an item of each with `build`."""
    column: str | None = None

    def item(value: Any, number: str) -> Item:
        nonlocal column
        row = Row({"messages": value} if isinstance(value, list) else value)
        # A dialogue of one turn does not show its column, but the rows above it did.
        column = dialogue_column(row) or column
        meta: dict[str, Any] = {}
        turns = _turns(row, column, meta, out)
        built = build(row, row.optional(*_ID) or number, turns)
        meta = out.meta_of(row) | meta
        return built.model_copy(update={"meta": meta}) if meta else built

    out.each(entries, item)
    for name in rating_columns(Row(out.roles)):
        if is_numeric(each.meta.get(name) for each in out.items[:25]):
            out.warn(
                f"{quoted(name)} looks like a rating, and was kept as meta. To import ratings, "
                "give it the role score, and another column the role system",
                "",
            )


def dialogue_column(row: Row) -> str | None:
    """Find the field that holds the turns: by its name, or else the only one that has turns."""
    named = [name for name in row.all_of(roles.WHOLE_DIALOGUE) if row.raw[name] not in (None, "")]
    named += [name for name in row.all_of(("log", "lines")) if isinstance(row.raw[name], list)]
    # Beside a list of turns, 'dialogue' or 'conversation' is only a name.
    if found := [name for name in named if isinstance(row.peek(name), list)] or named:
        return found[0]
    text = row.peek(*roles.TEXT)
    if is_message(row.raw) and isinstance(text, str) and not holds_turns(text):
        return None
    others = {*map(squashed, (*roles.CONTEXT, *roles.REPLY, "chosen", "rejected"))}
    found = [
        name
        for name, cell in row.raw.items()
        if squashed(name) not in others and not name.startswith(META) and "\n" not in name
        if holds_turns(cell)
    ]
    return found[0] if len(found) == 1 else None


def holds_turns(cell: Any) -> bool:
    """Tell whether a cell holds a transcript, or a list or tree of messages."""
    if isinstance(cell := unpacked(cell), str):
        opened = tagged([line for line in cell.split("\n", 200) if line.strip()])
        speakers = [message.speaker for message in opened if message]
        recur = len(set(speakers)) <= max(2, 0.8 * len(speakers))
        return len(speakers) >= max(2, 0.4 * len(opened)) and recur
    return any(map(is_message, cell[:25])) if isinstance(cell, list) else is_tree(cell)


def _turns(row: Row, column: str | None, meta: dict[str, Any], out: Collector) -> tuple[Turn, ...]:
    if row.has("dialog_text_list"):
        speakers, texts = row.values("dialog_speaker_list"), row.values("dialog_text_list")
        if len(speakers) != len(texts):
            raise RowError(f"There are {len(speakers)} speakers for {len(texts)} turns.")
        return turns_of(transposed({"speaker": speakers, "text": texts}), out)
    is_pair = row.has("chosen") and row.has("rejected")
    column = column or row.first_of(_PROMPT if is_pair else ("premise", "text"))
    value = row.use(column, "whole_dialogue") if column else None
    if is_pair:
        value = _with_reply(value, row.use("chosen", "reply"))
    elif speakers := unpacked(row.peek(*_SPEAKERS)):
        by_column = transposed({"speaker": speakers, "text": unpacked(value)})
        # Beside turns without speakers, a list as long says who speaks each.
        if by_column and not all(tagged([str(each["text"]) for each in by_column])):
            value = by_column
            row.get(*_SPEAKERS)
    if value is None:
        raise RowError("The dialogue has no turns.")
    numbered = row.has("correct_order", "evidence", "conflict_pair")
    numbered |= column == "turns" and row.has("id") and is_verbatim(value)
    last = row.peek("current_node")
    return turns_of(
        value, out, keep_empty=numbered, meta=meta, column=column or "chosen", last=last
    )


def _with_reply(prompt: Any, chosen: Any) -> Any:
    """A preference pair's prompt and chosen reply. Some files repeat the prompt in the reply."""
    prompt, chosen = unpacked(prompt), unpacked(chosen)
    if not prompt:
        return chosen
    if isinstance(prompt, str) and isinstance(chosen, str):
        if chosen.startswith(prompt):
            return chosen
        if re.search(r"\n\w+:\s*$", prompt):
            return f"{prompt.rstrip()} {chosen.lstrip()}"
    before = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
    if not isinstance(chosen, list):
        chosen = [{"role": "assistant", "content": chosen} if isinstance(chosen, str) else chosen]
    repeats = chosen[: len(before)] == before or (isinstance(prompt, str) and len(chosen) > 1)
    return chosen if repeats else before + chosen


_NUMBER = re.compile(r"[0-9]+\) ?")


def read_study(entries: Iterable[Entry], out: Collector, build: Build = dialogue_from) -> None:
    """Read Chan et al.'s records, with shuffled turns back in their original order."""

    def item(value: Any, number: str) -> Item:
        built = build(row := Row(value), row.optional(*roles.ID) or number, _study_turns(row))
        row.use("items", "turn_count")
        return built.model_copy(update={"meta": out.meta_of(row)})

    out.each(entries, item)
    group_repeats(out.items)


def _study_turns(row: Row) -> tuple[Turn, ...]:
    if not row.has("permuted_sentences"):
        return tuple(
            _study_turn(as_text(line, "conversation")) for line in row.values("conversation")
        )
    lines = [as_text(line, "permuted_sentences") for line in row.values("permuted_sentences")]
    order = row.integers("correct_order")
    if not is_permutation(order, len(lines)):
        raise RowError(f"'correct_order' must hold each number from 1 to {len(lines)} once.")
    shown = [
        _study_turn(line[tag.end() :] if (tag := _NUMBER.match(line)) else line) for line in lines
    ]
    turns = arranged(shown, order)
    if row.get("original") and tuple(map(_study_turn, row.texts("original"))) != turns:
        raise RowError("'correct_order' does not put the shuffled turns in the 'original' order.")
    return turns


def _study_turn(line: str) -> Turn:
    speaker, colon, text = line.partition(":")
    if not colon:
        raise RowError(f"The turn {quoted(line)} does not begin with a speaker such as 'A:'.")
    return Turn(speaker=speaker.strip(), text=text.strip())
