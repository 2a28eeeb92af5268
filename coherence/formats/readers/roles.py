"""The names under which files keep each thing, the most specific first."""

import re

DIALOGUE_ID = (
    *("dialogue_id", "dialog_id", "conversation_id", "conv_id", "convo_id", "chat_id"),
    *("session_id", "thread_id", "ticket_id", "case_id", "call_id", "transcript_id", "fname"),
    "link_id",
)
ID = ("id", *DIALOGUE_ID)
SPEAKER = ("speaker", "role", "from", "speaker_id", "speaker_name", "author", "sender", "who")
SPEAKER_IN_TABLE = (
    *(*SPEAKER, "sender_name", "author_name", "speaker_idx", "username", "user", "participant"),
    *("character", "person", "name", "caller", "author_id", "character_name"),
)
TEXT = (
    *("text", "utterance", "content", "message", "value", "turn_text", "sentence", "body"),
    *("line_text", "message_text", "utterance_text"),
)
TURN_NUMBER = (
    *("turn_number", "turn", "turn_no", "turn_num", "turn_id", "turn_index", "turn_idx"),
    *("utterance_id", "utterance_idx", "utterance_number", "position", "order"),
)
WHOLE_DIALOGUE = (
    *("whole_dialogue", "messages", "conversations", "dialogue", "dialog", "conversation"),
    *("turns", "utterances", "transcript", "chat"),
)
HYPOTHESIS = ("hypothesis", "h", "claim")
LABEL = ("label", "entailment", "entails", "entailed")
GROUP = ("group", "dialog_source")
ROW_INDEX = ("index", "unnamed0", "row", "no", "nr")

SYSTEM = (
    *("system", "model", "system_name", "model_name", "system_id", "generator", "model_id"),
    *("dialog_model", "dialogue_model", "input_system", "input_model"),
)
BOT = ("bot", "chatbot", "agent", "assistant", "bot_name", "bot_id", "agent_name", "agent_id")
"""Names of the system beside a whole dialogue. Elsewhere they may hold what it said."""
SCORE = (
    *("score", "rating", "human", "human_score", "human_rating", "human_mean", "mean_score"),
    *("mean_rating", "people"),
)
ASPECT = ("aspect", "dimension", "criterion")
RATER = ("rater", "rater_id", "annotator", "annotator_id", "judge", "worker", "worker_id")
CONTEXT = ("context", "history", "prompt")
CONTEXT_COLUMN = re.compile(r"(context|turn|contextturn)\d+")
REPLY = (
    *("reply", "response", "output", "completion", "generation", "prediction", "model_output"),
    *("model_response", "system_response", "generated_response", "input_reply", "input_response"),
)
REFERENCE = ("reference", "references", "gold")

NAMES = {
    "dialogue_id": ID,
    "speaker": SPEAKER_IN_TABLE,
    "text": TEXT,
    "turn_number": TURN_NUMBER,
    "whole_dialogue": WHOLE_DIALOGUE,
    "hypothesis": HYPOTHESIS,
    "label": LABEL,
    "system": SYSTEM,
    "score": SCORE,
    "aspect": ASPECT,
    "rater": RATER,
    "context": CONTEXT,
    "reply": REPLY,
    "reference": REFERENCE,
}
"""The names by which each role is recognised."""

COLUMN_ROLES = {
    "dialogue_id": "Names the dialogue, or the rated context, that a row belongs to",
    "speaker": "Who speaks the turn",
    "text": "The turn's text",
    "turn_number": "The turn's place in its dialogue",
    "whole_dialogue": "A whole dialogue in one cell, a turn on each line",
    "hypothesis": "A statement that does or does not follow from the dialogue",
    "label": "Whether the hypothesis follows: true or false",
    "system": "The system that gave the reply",
    "score": "People's rating",
    "metric": "A metric's score for the rated reply",
    "aspect": "What the rating is of, such as fluency",
    "rater": "Who gave the rating",
    "context": "The turns that the reply answers",
    "reply": "The system's reply",
    "output": "One system's replies, in a table with a column for each system",
    "reference": "A reference reply",
    "meta": "No role: kept with the item, under its own name",
}
