"""The workspace as a site's reader may see it."""

from coherence.evaluation.marks import Marks, MarksByItem
from coherence.records.actors import Actor
from coherence.records.jobs import Result
from coherence.store.jobs import Results
from coherence.store.workspace import Workspace

# Nobody has this name, so no tag or note is drawn as the reader's own.
_READER = Actor(name="", role="viewer")


class _ResultsWithoutReasons(Results):
    """Why an item failed is said in a server's or a library's words, which may hold anything."""

    def find(self, job_id: int, key: str) -> Result | None:
        result = super().find(job_id, key)
        if result is None or not result.error:
            return result
        return result.model_copy(update={"error": "The reason is not published."})


def readers_view(workspace: Workspace) -> Workspace:
    """Return the workspace for a viewer who is not told why an example failed."""
    view = workspace.acting_as(_READER)
    view.results = _ResultsWithoutReasons(view.database)
    return view


def published_marks(
    marks: MarksByItem, items: set[str], *, notes: bool, name_raters: bool
) -> MarksByItem:
    """Keep the tags on these items and, only if asked, the notes and their authors' names."""
    found: MarksByItem = {}
    pseudonyms: dict[str, str] = {}
    for item, by_author in marks.items():
        for author, own in by_author.items():
            kept = Marks(own.tags, own.note if notes else "")
            if item in items and (kept.tags or kept.note):
                pseudonym = pseudonyms.setdefault(author, f"Rater {len(pseudonyms) + 1}")
                found.setdefault(item, {})[author if name_raters else pseudonym] = kept
    return found
