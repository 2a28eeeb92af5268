"""Every format, and how it is recognised. Earlier entries win."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from coherence.formats.fields import Row, unpacked
from coherence.formats.names import squashed
from coherence.formats.numbers import number_or_none
from coherence.formats.parsed import Collector
from coherence.formats.readers import (
    dialogues,
    exports,
    human_scores,
    outputs,
    plain_text,
    qa,
    rating_rows,
    ratings,
    roles,
    selection,
    selection_tsv,
    turn_rows,
)
from coherence.records.items import Context, Conversation, Kind, RatedQuestion, Rewrite

FORMATS = {
    "jsonl": "Coherence's own JSON Lines export, of any kind of dataset",
    "table": "A table of dialogues, hypotheses or questions: a row for each, or for each turn",
    "chat": "Chat logs: messages, ShareGPT conversations, or lists of strings",
    "transcript": "Text with 'Speaker: turn' on each line, and an empty line between dialogues",
    "speaker-tab-text": "Text with a speaker, a tab and a turn on each line, and no header",
    "numbered": "Numbered lines that begin again with each dialogue, as in PersonaChat and bAbI",
    "parlai": "ParlAI's text layout, with text:, labels: and episode_done:",
    "labelled-replies": "A context, a reply and 1 or 0 in each row, as in Ubuntu and Douban",
    "utterances": "Text with one utterance on each line",
    "dialogsum": "DialogSum, as published or as the Hugging Face hub exports it",
    "dailydialog": "DailyDialog: a dialogue on each line, its turns ending in __eou__",
    "study": "Chan, Jain and Narayanan's shuffles and entailment items",
    "convent": "Conversational entailment, as published or as the Hugging Face hub exports it",
    "selection-tsv": "Three context turns, GOLD and three false candidates, parted by tabs",
    "mutual": "MuTual: an article, four options and the right letter",
    "dailydialog++": "DailyDialog++: acceptable, adversarial and random replies to a context",
    "quac": "QuAC or SQuAD, as published or as the Hugging Face hub exports it",
    "coqa": "CoQA, as published or as the Hugging Face hub exports it",
    "canard": "CANARD's self-contained rewrites of QuAC questions",
    "rated-replies": "Zhao's and Gupta's ratings of system replies",
    "usr": "USR's ratings of system replies",
    "ratings-table": "A table of ratings: a row for each rating, or a score for each system",
    "outputs-table": "Systems' replies to contexts: a row for each, or a column for each system",
    "human-scores": "Sato et al.'s ratings of selection candidates (human_scores.jsonl)",
}

Test = Callable[[Any], bool]


@dataclass(frozen=True)
class Layout:
    """Pairs a test that recognises one layout of a format with the function that reads it.

    Both are given JSON values or table rows, or the whole text for a layout of plain text.
    """

    format: str
    kind: Kind
    fits: Test
    read: Callable[[Any, Collector], None]


def _having(
    *needed: str | tuple[str, ...], listing: str = "", also: Callable[[Row], bool] | None = None
) -> Test:
    """Fits an object that has each needed field; a tuple offers other names for one."""

    def fits(value: Any) -> bool:
        if not isinstance(value, dict):
            return False
        row = Row(value)
        return (
            all(row.has(name) if isinstance(name, str) else row.has(*name) for name in needed)
            and (not listing or isinstance(row.get(listing), list))
            and (also is None or also(row))
        )

    return fits


def _holds_a_list(row: Row) -> bool:
    column = dialogues.dialogue_column(row)
    return column is not None and isinstance(row.peek(column), list | dict)


def _is_list_of_turns(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], str | dict | list)


def _is_turn(row: Row) -> bool:
    return turn_rows.is_turn_row(row) and not _holds_a_list(row)


def _is_dialogue(row: Row) -> bool:
    if row.has("whole_dialogue"):
        return True
    is_named = row.has(*roles.WHOLE_DIALOGUE)
    return (is_named or bool(dialogues.dialogue_column(row))) and not row.has(
        *roles.SPEAKER, "character"
    )


def _names_a_system(row: Row) -> bool:
    if row.has(*roles.SYSTEM):
        return True
    return row.has(*roles.BOT) and dialogues.holds_turns(row.peek(*roles.WHOLE_DIALOGUE))


def _is_labelled_reply(row: Row) -> bool:
    is_binary = number_or_none(row.peek("label")) in (0, 1)
    return is_binary and not row.has(*roles.SYSTEM, *roles.HYPOTHESIS, *roles.SPEAKER)


def _is_utterance(row: Row) -> bool:
    return _named(row) <= {"id", "group", "text", "utterance", "sentence"}


def _named(row: Row) -> set[str]:
    return set(map(squashed, row.raw)) - set(roles.ROW_INDEX)


def _has_question_columns(row: Row) -> bool:
    has_context = row.has("context") or selection.columns_like(row, roles.CONTEXT_COLUMN)
    return bool(has_context and selection.columns_like(row, selection.CANDIDATE_COLUMN))


def _is_exported_context(row: Row) -> bool:
    turns = row.peek("context")
    is_ours = _named(row) <= {*Context.model_fields, "datasetlicence", "datasetcitation"}
    return is_ours and type(turns) is list and all(type(t) is dict and "text" in t for t in turns)


def _is_dialogsum(row: Row) -> bool:
    return row.has("fname", "summary") and not row.has(*roles.TEXT)


_CLAIM = (roles.HYPOTHESIS, roles.LABEL)

_read_claims = partial(dialogues.read_dialogues, build=dialogues.claim_from)
_read_study_claims = partial(dialogues.read_study, build=dialogues.claim_from)
_read_turn_claims = partial(turn_rows.read_turn_rows, build=dialogues.claim_from)

LAYOUTS = (
    Layout("study", "entailment", _having("permuted_sentences", *_CLAIM), _read_study_claims),
    Layout("study", "dialogues", _having("permuted_sentences"), dialogues.read_study),
    Layout(
        "study", "entailment", _having("items", *_CLAIM, listing="conversation"), _read_study_claims
    ),
    Layout("convent", "entailment", _having("dialog_source", "turns", *_CLAIM), _read_claims),
    Layout("convent", "entailment", _having("dialog_text_list", *_CLAIM), _read_claims),
    Layout("quac", "qa", _having("paragraphs"), qa.read_quac),
    Layout("quac", "qa", _having("context", "questions", "orig_answers"), qa.read_hub_quac),
    Layout("quac", "qa", _having("context", "question", "answers"), qa.read_question_rows),
    Layout("coqa", "qa", _having("story", "questions"), qa.read_coqa),
    Layout("chat", "dialogues", _having("chosen", "rejected"), dialogues.read_dialogues),
    Layout(
        "labelled-replies",
        "selection",
        _having("context", selection.REPLY, also=_is_labelled_reply),
        selection.read_labelled_replies,
    ),
    Layout("canard", "rewrites", _having("quac_dialog_id", "rewrite"), qa.read_canard),
    Layout("mutual", "selection", _having("article", "options"), selection.read_mutual),
    Layout(
        "dailydialog++",
        "selection",
        _having("context", "positive_responses"),
        selection.read_dailydialog_plus_plus,
    ),
    Layout(
        "ratings-table",
        "ratings",
        _having(roles.SYSTEM, also=ratings.is_ratings_sheet),
        ratings.read_exported_ratings,
    ),
    Layout("jsonl", "contexts", _having(also=_is_exported_context), exports.reader_of(Context)),
    Layout("outputs-table", "contexts", _having(also=outputs.is_outputs), outputs.read_outputs),
    Layout("usr", "ratings", _having("context", listing="responses"), ratings.read_usr),
    Layout(
        "rated-replies",
        "ratings",
        _having(roles.SYSTEM, "annotations"),
        ratings.read_annotated_replies,
    ),
    Layout("human-scores", "judgements", human_scores.is_scores, human_scores.read_human_scores),
    Layout("jsonl", "qa", _having("passage", "exchanges"), exports.reader_of(Conversation)),
    Layout("jsonl", "rewrites", _having("question", "rewrite"), exports.reader_of(Rewrite)),
    Layout(
        "jsonl",
        "ratings",
        _having("system", also=lambda row: isinstance(unpacked(row.peek("ratings")), dict)),
        ratings.read_exported_ratings,
    ),
    Layout(
        "ratings-table",
        "ratings",
        _having(also=lambda row: _names_a_system(row) and rating_rows.is_rating(row)),
        rating_rows.read_rating_rows,
    ),
    Layout(
        "jsonl",
        "selection",
        _having("context", selection.GOLD, "candidates"),
        selection.read_questions,
    ),
    Layout("jsonl", "entailment", _having(*_CLAIM, listing="turns"), _read_claims),
    Layout("jsonl", "dialogues", _having(listing="turns"), dialogues.read_dialogues),
    Layout(
        "jsonl",
        "judgements",
        _having(also=lambda row: human_scores.is_scores(row.get("scores"))),
        exports.reader_of(RatedQuestion),
    ),
    Layout("chat", "entailment", _having(*_CLAIM, also=_holds_a_list), _read_claims),
    Layout("chat", "dialogues", _having(also=_holds_a_list), dialogues.read_dialogues),
    Layout("chat", "dialogues", _is_list_of_turns, dialogues.read_dialogues),
    Layout(
        "dialogsum", "dialogues", _having("dialogue", also=_is_dialogsum), dialogues.read_dialogues
    ),
    Layout(
        "table",
        "selection",
        _having(selection.GOLD, also=_has_question_columns),
        selection.read_question_columns,
    ),
    Layout("table", "entailment", _having(*_CLAIM, also=_is_turn), _read_turn_claims),
    Layout("table", "dialogues", _having(also=_is_turn), turn_rows.read_turn_rows),
    Layout(
        "table",
        "entailment",
        _having((*roles.WHOLE_DIALOGUE, "premise", "text"), *_CLAIM),
        _read_claims,
    ),
    Layout("table", "dialogues", _having(also=_is_dialogue), dialogues.read_dialogues),
    Layout(
        "table", "dialogues", _having(also=turn_rows.is_exchange_row), turn_rows.read_exchange_rows
    ),
    Layout("outputs-table", "contexts", _having(also=outputs.is_one_output), outputs.read_outputs),
    Layout(
        "utterances",
        "utterances",
        _having(("text", "utterance", "sentence"), also=_is_utterance),
        exports.read_utterance_records,
    ),
)

TRANSCRIPT = Layout("transcript", "dialogues", plain_text.is_transcript, plain_text.read_transcript)
TEXT_LAYOUTS = (
    Layout("parlai", "dialogues", plain_text.is_parlai, plain_text.read_parlai),
    Layout("numbered", "dialogues", plain_text.is_numbered, plain_text.read_numbered),
    Layout(
        "labelled-replies",
        "selection",
        selection_tsv.is_labelled_tsv,
        selection_tsv.read_labelled_tsv,
    ),
    Layout("dailydialog", "dialogues", plain_text.is_dailydialog, plain_text.read_dailydialog),
    Layout(
        "selection-tsv",
        "selection",
        selection_tsv.is_selection_tsv,
        selection_tsv.read_selection_tsv,
    ),
    TRANSCRIPT,
    Layout(
        "speaker-tab-text",
        "dialogues",
        plain_text.is_speaker_tab_text,
        plain_text.read_speaker_tab_text,
    ),
)
UTTERANCE_LINES = Layout("utterances", "utterances", bool, plain_text.read_utterances)
