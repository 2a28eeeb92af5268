"""Shows rated replies in the explorer, with how far a judge is from people on each."""

from functools import cached_property

from coherence.analysis.metric import ratio
from coherence.analysis.preferences import paired_replies
from coherence.analysis.trust import Disagreement
from coherence.backends.reply_prompts import next_speaker
from coherence.evaluation.example_table import ExampleTable, Outcome, Row, System
from coherence.features.rating import checks
from coherence.features.rating.judging import finished_jobs
from coherence.features.rating.rounds import system_names_now
from coherence.records.errors import InputError, NotFoundError
from coherence.records.items import RatedReply
from coherence.records.words import words
from coherence.store.workspace import Workspace
from coherence.views.blocks import Block, html_block
from coherence.views.explorer.examples import Address, Examples
from coherence.views.markup import Html, dialogue_html, join, system_colour, table_html, tag

_FAR = 1 / 3
"""Of the whole ranking."""
_ERRORS = {
    "too-high": "Far above people",
    "too-low": "Far below people",
}
_COLUMNS = {
    "system": "System",
    "people": "People's rating",
    "judge": "Model judge's score",
    "distance": "Distance in rank",
    "reply_words": "Words in the reply",
}
_METRICS = (
    ratio("distance", "Distance in rank", "distance", "replies", higher_is_better=False),
    ratio("gap", "Judge's rank minus people's", "gap", "replies", bounds=(-1.0, 1.0)),
)


class JudgedReplies(Examples):
    """The replies that both people and a judge scored. `choice` has dataset, aspect and judge."""

    def __init__(self, workspace: Workspace, choice: Address) -> None:
        if not choice.get("dataset", "").isdecimal():
            raise InputError("The link names no dataset of ratings. Choose one under Results.")
        self._workspace, self._name = workspace, choice.get("judge", "")
        self.dataset = workspace.datasets.get(int(choice["dataset"][:9]))
        self._aspect = choice.get("aspect", "")
        jobs = finished_jobs(workspace, self.dataset, self._aspect)
        names = system_names_now(workspace, self.dataset)
        self.version = repr([self.dataset.hash, names, [(job.id, job.seconds) for job in jobs]])

    @cached_property
    def _replies(self) -> dict[str, RatedReply]:
        return {one.id: one for one in checks.rated_replies(self._workspace, self.dataset)}

    @cached_property
    def _check(self) -> checks.JudgeCheck:
        every = checks.check_judges(self._workspace, self.dataset, self._aspect, only=self._name)
        if self._name not in every:
            raise NotFoundError(f"judge of '{self.dataset.name}'", self._name)
        return every[self._name]

    def table(self) -> ExampleTable:
        """Make a row for each reply, in which the judge is the one system."""
        judge = System("judge", self._check.label, system_colour(self._name))
        rows = list(map(self._row, self._check.trust.replies))
        return ExampleTable(self.dataset, [judge], rows, _COLUMNS, _METRICS, _ERRORS, noun="reply")

    def _row(self, found: Disagreement) -> Row:
        reply, distance = self._replies[found.id], abs(found.gap)
        texts = [*(turn.text for turn in reply.context), reply.reply]
        outcome = Outcome(
            glance=f"Above {found.judge_rank:.0%}; people: {found.people_rank:.0%}",
            errors=("too-high" if found.gap > 0 else "too-low",) * (distance > _FAR),
            score=-distance,
            stats={"distance": distance, "gap": found.gap, "replies": 1.0},
        )
        numbers = {"people": found.people, "judge": found.judge, "distance": distance}
        values = {name: round(value, 3) for name, value in numbers.items()}
        return Row(
            key=reply.id,
            item=reply.id,
            cluster=reply.group or reply.id,
            title=reply.reply or texts[0],
            text="\n".join([*texts, self._check.reason(reply.id)]),
            values={"system": reply.system, **values, "reply_words": len(words(reply.reply))},
            outcomes=[outcome],
        )

    def draw(self, key: str, address: Address) -> list[Block]:
        """Draw a reply, or both of a pair, with people's ratings and the judge's reason."""
        scored = {one.id: one for one in self._check.trust.replies}
        if key not in scored:
            raise NotFoundError("judged reply", key)
        reply, pairs = self._replies[key], paired_replies(list(self._replies.values()))
        both = (
            next((pair for pair in pairs if reply in pair), ()) if self._check.trust.pairs else ()
        )
        shown = (self._reply(one, scored[one.id]) for one in both or (reply,) if one.id in scored)
        references = (_labelled("Reference", text) for text in reply.references)
        context = _labelled("Context" if reply.reply else "Dialogue", dialogue_html(reply.context))
        return [html_block(join([context, *shown, *references]))]

    def _reply(self, reply: RatedReply, found: Disagreement) -> Html:
        given = ", ".join(f"{rating:g}" for rating in reply.ratings[self._aspect])
        rows = [
            ["People", f"{found.people:.2f} ({given})", f"{found.people_rank:.0%}"],
            [self._check.label, f"{found.judge:.2f}", f"{found.judge_rank:.0%}"],
        ]
        said = f"{next_speaker(reply.context)}: {reply.reply}" if reply.reply else ""
        parts = [
            _labelled(f"By {reply.system}", said),
            table_html(["By", "Score", "Replies below"], rows),
        ]
        if reason := self._check.reason(reply.id):
            is_first = self._check.column and self._check.column.read_first
            title = "The model judge's reason" + ", with this reply first" * bool(is_first)
            parts.append(_labelled(title, reason))
        return join(parts)


def _labelled(label: str, content: object) -> Html:
    body = content if isinstance(content, Html) else tag("p", "co-text", content, dir="auto")
    return tag("div", "", tag("div", "co-label", label), body)
