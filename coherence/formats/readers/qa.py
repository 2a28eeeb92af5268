"""QuAC and CoQA, in their official layouts and the Hugging Face hub's; and CANARD."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from coherence.formats.fields import Row, RowError, as_integer, as_list, as_text, unpacked
from coherence.formats.files.json_values import Entry
from coherence.formats.parsed import Collector
from coherence.records.items import Answer, Conversation, Exchange, Rewrite

_QUAC_ABSTENTION = "CANNOTANSWER"
_FURTHER = "offsets and other fields of further references"


def read_quac(entries: Iterable[Entry], out: Collector) -> None:
    """Read the official layout of QuAC or SQuAD, making a conversation of each paragraph."""
    numbers = count()
    for place, value in entries:
        with out.at(place):
            article = Row(value)
            paragraphs = article.values("paragraphs")
            for index, paragraph in enumerate(paragraphs, 1):
                with out.at(f"{place}, paragraph {index}" if len(paragraphs) > 1 else place):
                    number = str(next(numbers))
                    row = Row(paragraph)
                    out.add(_quac(article, row, row.values("qas"), number, out))


def read_question_rows(entries: Iterable[Entry], out: Collector) -> None:
    """Read the Hugging Face export of SQuAD, joining the rows of a passage in one conversation."""
    out.grouping = "context"
    passages: dict[str, tuple[str, Row, list[Any]]] = {}
    for place, value in entries:
        with out.at(place):
            row = Row(value)
            passage = Row({"context": _passage(row, "context"), "title": row.optional("title")})
            if isinstance(answers := unpacked(row.get("answers")) or [], dict):
                answers = _aligned(**{name: as_list(v, name) for name, v in answers.items()})
            asked = row.unread() | {"answers": answers}
            passages.setdefault(str(passage.raw), (place, passage, []))[2].append(asked)
    for number, (place, passage, qas) in enumerate(passages.values()):
        with out.at(place):
            out.add(_quac(passage, passage, qas, str(number), out))


def read_hub_quac(entries: Iterable[Entry], out: Collector) -> None:
    """Read the Hugging Face export of QuAC, which has a row for each conversation."""

    def build(value: Any, number: str) -> Conversation:
        row = Row(value)
        given, others = (Row(unpacked(row.need(name))) for name in ("orig_answers", "answers"))
        columns = _aligned(
            id=row.values("turn_ids"),
            question=row.values("questions"),
            yesno=[_code(code, "ynx") for code in row.values("yesnos")],
            followup=[_code(code, "ynm") for code in row.values("followups")],
            orig_answer=_aligned(
                text=given.values("texts"), answer_start=given.values("answer_starts")
            ),
            answers=[_aligned(text=as_list(each, "texts")) for each in others.values("texts")],
        )
        starts = others.get("answer_starts") or []
        out.left_out[_FURTHER] += (
            sum(len(each) for each in starts if isinstance(each, list))
            if isinstance(starts, list)
            else 0
        )
        return _quac(row, row, columns, number, out)

    out.each(entries, build)


def read_coqa(entries: Iterable[Entry], out: Collector) -> None:
    """Read CoQA, as published or as Hugging Face exports it, with a conversation for each story."""
    out.each(entries, lambda value, number: _coqa(Row(value), number, out))


def read_canard(entries: Iterable[Entry], out: Collector) -> None:
    """Read CANARD's rewritten questions, giving each the id of its QuAC question."""

    def build(value: Any, _: str) -> Rewrite:
        row = Row(value)
        dialogue = row.text("quac_dialog_id")
        return Rewrite(
            id=f"{dialogue}_q#{row.integer('question_no') - 1}",
            group=dialogue,
            question=row.text("question"),
            rewrite=row.text("rewrite"),
            meta=out.meta_of(row),
        )

    out.each(entries, build)


def _quac(article: Row, row: Row, qas: list[Any], number: str, out: Collector) -> Conversation:
    id = row.optional("id", "dialogue_id") or number
    passage = _passage(row, "context").removesuffix(_QUAC_ABSTENTION).rstrip()
    place, exchanges, questions = out.place, [], []
    for index, value in enumerate(qas):
        with out.at(f"{place}, question {index + 1}"):
            exchanges.append(_exchange(asked := Row(value), f"{id}_q#{index}", passage, out))
            questions.append(asked)
    out.place = place
    own = {} if row is article else {f"paragraphs.{k}": v for k, v in row.unread().items()}
    return Conversation(
        id=id,
        style="quac",
        passage=passage,
        exchanges=_distinct(exchanges),
        title=article.optional("title", "wikipedia_page_title"),
        section=article.optional("section_title"),
        background=article.optional("background"),
        meta=out.meta_of(article) | own | _unread("qas", questions),
    )


def _exchange(asked: Row, id: str, passage: str, out: Collector) -> Exchange:
    """Read a question and its answers. An empty list of them, as in SQuAD, means unanswerable."""
    answers = [Row(answer) for answer in asked.values("answers") or [{"text": _QUAC_ABSTENTION}]]
    given = Row(asked.get("orig_answer")) if asked.get("orig_answer") else answers[0]
    exchange = {
        "id": asked.optional("id") or id,
        "question": asked.text("question"),
        "answer": _span(given, passage, out),
        "references": tuple(answer.optional("text") for answer in answers),
        "yesno": asked.optional("yesno") or "x",
        "followup": asked.optional("followup") or "m",
    }
    out.left_out[_FURTHER] += sum(len(each.unread()) for each in answers if each.raw != given.raw)
    return Exchange.model_validate(exchange)


def _span(given: Row, passage: str, out: Collector) -> Answer:
    text = given.text("text")
    if text == _QUAC_ABSTENTION or given.get("answer_start") is None:
        return Answer(text=text)
    written = str(given.get("text"))
    start = given.integer("answer_start") + len(written) - len(written.lstrip())
    if start < 0 or passage[start : start + len(text)] != text:
        out.warn("An answer is not at its offset, so it was looked up in the passage")
        start = passage.find(text)
    return (
        Answer(text=text, start=start, end=start + len(text)) if start >= 0 else Answer(text=text)
    )


def _coqa(row: Row, number: str, out: Collector) -> Conversation:
    id = row.optional("id") or number
    passage = _passage(row, "story")
    questions = _by_turn(row.values("questions"), "questions")
    answers = _by_turn(row.need("answers"), "answers")
    extra = Row(unpacked(row.get("additional_answers")) or {}).raw
    others = [_by_turn(extra[key], "additional_answers") for key in sorted(extra) if extra[key]]
    exchanges = []
    for turn, question in questions.items():
        if turn not in answers:
            out.skip(f"{out.place}, question {turn}", "It has no answer.")
            continue
        references = [
            each[turn].optional("input_text") for each in (answers, *others) if turn in each
        ]
        exchange = Exchange(
            id=f"{id}_q#{turn}",
            question=question.optional("input_text"),
            answer=_rationale(answers[turn], passage),
            references=tuple(references),
        )
        exchanges.append(exchange)
    kept = [turn for turn in questions if turn in answers]
    meta = out.meta_of(row) | _unread("questions", [questions[turn] for turn in kept])
    meta |= _unread("answers", [answers[turn] for turn in kept])
    out.left_out[_FURTHER] += sum(len(each.unread()) for other in others for each in other.values())
    return Conversation(id=id, style="coqa", passage=passage, exchanges=tuple(exchanges), meta=meta)


def _unread(column: str, rows: list[Row]) -> dict[str, list[Any]]:
    """For each further field of the questions, its value in each of them."""
    rests = [row.unread() for row in rows]
    names = dict.fromkeys(name for rest in rests for name in rest)
    return {f"{column}.{name}": [rest.get(name) for rest in rests] for name in names}


def _by_turn(value: Any, name: str) -> dict[int, Row]:
    """The hub has bare strings, or a list for each field, where the official file has objects."""
    value = unpacked(value)
    if isinstance(value, dict):
        value = _aligned(**{key: as_list(column, key) for key, column in value.items()})
    rows = [Row({"input_text": v} if isinstance(v, str) else v) for v in as_list(value, name)]
    turns = {
        row.integer("turn_id") if row.has("turn_id") else place: row
        for place, row in enumerate(rows, 1)
    }
    if len(turns) < len(rows):
        raise RowError(f"Two of the {name} have the same turn_id.")
    return dict(sorted(turns.items()))


def _rationale(answer: Row, passage: str) -> Answer:
    text = answer.optional("input_text")
    offsets = [answer.get(f"span_{edge}", f"answer_{edge}") for edge in ("start", "end")]
    start, end = (-1 if each is None else as_integer(each, "span_start") for each in offsets)
    if text == "unknown" or not 0 <= start <= min(end, len(passage)):
        return Answer(text=text)
    return Answer(text=text, start=start, end=min(end, len(passage)))


def _passage(row: Row, name: str) -> str:
    """Return the passage with its leading whitespace, which the answers' offsets count."""
    row.text(name)
    return str(row.get(name)).rstrip()


def _distinct(exchanges: list[Exchange]) -> tuple[Exchange, ...]:
    if len({exchange.id for exchange in exchanges}) < len(exchanges):
        raise RowError("Two questions have the same id.")
    return tuple(exchanges)


def _aligned(**columns: list[Any]) -> list[dict[str, Any]]:
    if len({len(column) for column in columns.values()}) > 1:
        raise RowError(f"The lists {', '.join(columns)} should be equally long.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _code(value: Any, letters: str) -> str:
    """Convert the number that Hugging Face stores for a QuAC label back to its letter."""
    return letters[value] if type(value) is int and 0 <= value < 3 else as_text(value, "yesnos")
