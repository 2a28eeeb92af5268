"""The settings of plain answering and of interviews."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, field_validator, model_validator

from coherence.backends.prompts import Precision, require_placeholders
from coherence.records.base import Record, setting
from coherence.records.resources import MODELS

PROMPT = (
    "Passage:\n{passage}\n\n"
    "Answer each question with a few words copied from the passage. If the passage does not "
    "hold the answer, say {abstention}.\n\n"
    "{history}Question: {question}\nAnswer:"
)
HINT_PROMPT = (
    "You are examining a student on a passage that they have read.\n\n"
    "Earlier:\n{history}\n"
    "They have now answered wrongly:\n{attempts}\n"
    "The right answer is: {reference}\n\n"
    "Write one short new question that leads them to the right answer without using its words. "
    "Reply with the question alone.\n{rejected}"
)
REWRITE_PROMPT = (
    "Topic: {title}\n{history}\n"
    "Rewrite the next question so that it can be understood without the lines above. Replace its "
    "pronouns with what they stand for, and do not answer it.\n\nNext question: {question}"
)

SHORT_REWRITE_PROMPT = "{title}. {history}Rewrite: {question}"
"""What the built-in rewriter was trained on, which needs no instructions."""
BUILT_IN_REWRITER = "built-in"

History = Literal["predicted", "reference"]
CONTROLS = ("repeat", "mismatched")
DEFAULT_INTERVIEWER = "clarify"
RULE_INTERVIEWERS = (DEFAULT_INTERVIEWER, "built-in", *CONTROLS)
"""The interviewers that need no model."""

_HISTORY = "Whether earlier questions come with the system's own answers or with the references."


_RewritePrompt = Annotated[str, AfterValidator(require_placeholders("history", "question"))]
_HintPrompt = Annotated[
    str, AfterValidator(require_placeholders("attempts", "reference", "rejected"))
]


def _names_a_model(name: str) -> bool:
    kind, _, model = name.partition(":")
    return kind in ("hf", "openai") and bool(model.strip())


def _rewriter_is_known(name: str) -> str:
    if name != BUILT_IN_REWRITER and not _names_a_model(name):
        raise ValueError(f"Choose {BUILT_IN_REWRITER}, hf:MODEL_OR_FOLDER or openai:MODEL")
    return name


RewriterName = Annotated[str, AfterValidator(_rewriter_is_known)]


class QaSettings(Record):
    """The settings that both tasks have: which passages to take, and how a model reads them."""

    history: History = setting("predicted", "History", _HISTORY)
    start_i: int = setting(0, "First passage", "Passages are counted from 0.", ge=0)
    end_i: int | None = setting(
        None, "Stop before passage", "This passage and those after it are left out.", ge=1
    )
    history_turns: int = setting(
        2,
        "Earlier turns shown",
        "How many question-answer pairs a prompted model reads with the question.",
        ge=0,
    )
    prepend_history: bool = setting(
        False,
        "Put the history before the question",
        "For an extractive model that was trained on conversations written that way. "
        "One that was trained on SQuAD needs the question alone.",
    )
    window: int = setting(
        512,
        "Window, in tokens",
        "An extractive model reads a longer passage in overlapping windows.",
        ge=32,
    )
    answer_tokens: int = setting(
        48,
        "Longest answer, in tokens",
        "The longest span that a model may pick, or text that it may write.",
        ge=1,
    )
    abstain_margin: float = setting(
        0.0,
        "Margin to abstain",
        "An extractive model abstains when 'no answer' outscores its best span by "
        "more than this. Raise it for a model that was not trained to abstain.",
        allow_inf_nan=False,
    )
    prompt: str = setting(
        PROMPT,
        "Prompt",
        "For generative models. It may hold {passage}, {question}, {history}, "
        "{background} and {abstention}.",
    )
    precision: Precision = "float32"

    @field_validator("prompt")
    @classmethod
    def _prompt_asks_the_question(cls, prompt: str) -> str:
        if "{passage}" not in prompt or "{question}" not in prompt:
            raise ValueError("It needs both {passage} and {question}")
        return prompt

    @model_validator(mode="after")
    def _range_is_not_empty(self) -> Self:
        if self.end_i is not None and self.end_i <= self.start_i:
            raise ValueError("end_i names the first passage to leave out: set it above start_i")
        return self


class AnswerSettings(QaSettings):
    """The settings of plain answering, in which each question is asked once."""

    history: History = setting("reference", "History", _HISTORY)
    rewrites: str | None = setting(
        None,
        "Self-contained questions",
        "The name of a dataset of rewritten questions, such as CANARD.",
    )
    rewriter: RewriterName | None = setting(
        None,
        "Rewriting model",
        "built-in, hf:MODEL or openai:MODEL. It resolves what a question refers to, and rewrites "
        "the questions that no dataset of rewrites covers.",
    )
    replace: Literal["unresolved", "always"] = setting(
        "unresolved",
        "Replace a question",
        "With self-contained questions: only when the system's answers have changed what the "
        "question refers to (Auto-Rewrite), or always.",
    )
    rewrite_prompt: _RewritePrompt = setting(
        REWRITE_PROMPT,
        "Rewriting model's prompt",
        "It may hold {title}, {history} and {question}. The built-in rewriter has its own.",
    )

    @model_validator(mode="before")
    @classmethod
    def _rewriting_implies_predicted_history(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Only under the system's own answers can a question lose what it refers to."""
        has_rewrites = given.get("rewrites") or given.get("rewriter")
        implied = has_rewrites and given.get("replace") != "always"
        return {"history": "predicted", **given} if implied else given

    @property
    def generator_name(self) -> str | None:
        """The name of the model that rewrites questions, if one is needed."""
        resolves = self.rewrites and self.replace == "unresolved"
        name = self.rewriter or (BUILT_IN_REWRITER if resolves else None)
        return f"hf:{MODELS / 'rewriter'}" if name == BUILT_IN_REWRITER else name

    @property
    def rewriter_prompt(self) -> str:
        """The prompt that the rewriting model gets."""
        is_built_in = self.rewriter in (None, BUILT_IN_REWRITER)
        return SHORT_REWRITE_PROMPT if is_built_in else self.rewrite_prompt


class InterviewSettings(QaSettings):
    """The settings of an interview, in which a wrong answer is followed by hints."""

    interviewer: str = setting(
        DEFAULT_INTERVIEWER,
        "Interviewer",
        "clarify makes the question clearer, and built-in quotes the passage around the answer. "
        "hf:MODEL and openai:MODEL write their own hints. The controls are repeat, which only "
        "asks again, and mismatched, which gives another question's built-in hint.",
    )
    hints: int = setting(3, "Hints", "The most hints for one question.", ge=0, le=9)
    threshold: float = setting(
        0.5,
        "F1 threshold",
        "An answer is right on an exact match, or with a word F1 above this.",
        ge=0,
        le=1,
    )
    judge: str | None = setting(
        None,
        "Judge of the answers",
        "hf:MODEL, openai:MODEL or py:module:attribute. It decides in place of word F1 whether "
        "an answer is right, unless that is an exact match or an abstention.",
    )
    rubric: str | None = setting(
        None, "The judge's rubric", "Words that mention the references, in place of the built-in."
    )
    preset: Literal["standard", "published"] = setting(
        "standard",
        "Rules",
        "published follows the authors' program: half an answer may match half a "
        "reference, abstaining after a hint fails, and a hint may give the answer away.",
    )
    hint_prompt: _HintPrompt = setting(
        HINT_PROMPT,
        "Interviewer's prompt",
        "For a model that gives hints. It may hold {history}, {attempts}, {question}, "
        "{reference}, {passage} and {rejected}, the drafts that were turned down.",
    )

    @field_validator("interviewer")
    @classmethod
    def _interviewer_is_known(cls, name: str) -> str:
        if name not in RULE_INTERVIEWERS and not _names_a_model(name):
            raise ValueError(
                f"Choose {', '.join(RULE_INTERVIEWERS)}, hf:MODEL_OR_FOLDER or openai:MODEL"
            )
        return name

    @property
    def generator_name(self) -> str | None:
        """The name of the model that gives the hints, if there is one."""
        return None if self.interviewer in RULE_INTERVIEWERS else self.interviewer


TaskSettings = AnswerSettings | InterviewSettings
