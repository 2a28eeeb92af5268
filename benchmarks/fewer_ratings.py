"""Simulate studies from public ratings, and measure prediction-powered intervals in them.

Each study draws contexts from a file with replacement, for its two most rated systems. People rate
the first few and a judge scores all. The truth is the mean over the whole file.

Run: python -m benchmarks.fewer_ratings FOLDER
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from coherence import formats
from coherence.analysis.correlation import aspects
from coherence.analysis.metric import Floats
from coherence.analysis.overlap import OVERLAP_METRICS, reply_stats
from coherence.analysis.prediction_powered import prediction_powered
from coherence.analysis.resampling import Clusters, stats_matrix
from coherence.records.items import RatedReply

CONTEXTS = 400
SIZES = (20, 50, 100)


def judges_of(replies: Sequence[RatedReply], aspect: str) -> dict[str, tuple[Floats, Floats]]:
    """Return each judge's scores, with the ratings that it stands in for."""
    given = [reply.ratings[aspect] for reply in replies]
    people = np.array([fmean(own) for own in given])
    found = {"Noise": (np.full(len(replies), np.nan), people)}
    if all(reply.references for reply in replies):
        rouge = next(metric for metric in OVERLAP_METRICS if metric.name == "rouge_l")
        stats = [reply_stats(reply.reply, reply.references) for reply in replies]
        found["ROUGE-L"] = rouge.combine(stats_matrix(stats, rouge.columns)), people
    if min(map(len, given)) > 1:
        first, rest = ([fmean(own[half::2]) for own in given] for half in (1, 0))
        found["Half of the raters"] = np.array(first), np.array(rest)
    return found


def simulate(
    replies: Sequence[RatedReply], scores: Floats, people: Floats, size: int, trials: int
) -> dict[str, Floats]:
    """For means and for differences: if each interval covers, and its width over people's alone.

    Args:
        scores: NaN for a judge that is noise, drawn anew in each study.
        size: How many contexts people rate.
    """
    rng = np.random.default_rng(size)
    systems = np.array([reply.system for reply in replies])
    truth = {name: people[systems == name].mean() for name in set(systems.tolist())}
    contexts = Clusters([reply.group or reply.id for reply in replies])
    members = [np.flatnonzero(contexts.numbers == number) for number in range(contexts.count)]
    rows = defaultdict(list)
    for _ in range(trials):
        drawn = [members[number] for number in rng.integers(contexts.count, size=CONTEXTS)]
        at = np.concatenate(drawn)
        place = np.repeat(np.arange(CONTEXTS), [len(each) for each in drawn])
        found = prediction_powered(
            systems[at].tolist(),
            list(map(str, place.tolist())),
            np.where(np.isnan(scores[at]), rng.random(len(at)), scores[at]),
            np.where(place < size, people[at], np.nan),
        )
        for kind, figure, true in (
            *(("means", one, truth[one.system]) for one in found.systems),
            *(("differences", d, truth[d.first] - truth[d.second]) for d in found.differences),
        ):
            ends = figure.low, figure.high, figure.people.low, figure.people.high
            low, high, their_low, their_high = np.array(ends, dtype=float)
            rows[kind].append((low <= true <= high, (high - low) / (their_high - their_low)))
    return {kind: np.array(own) for kind, own in rows.items()}


def two_systems(path: Path) -> tuple[list[RatedReply], str]:
    """Read the replies of a file's two most rated systems, and its usual aspect."""
    items = [item for item in formats.read(path).items if isinstance(item, RatedReply)]
    aspect = aspects(items)[0]
    rated = [item for item in items if item.ratings.get(aspect) and not item.is_reference]
    chosen = dict(Counter(item.system for item in rated).most_common(2))
    return [item for item in rated if item.system in chosen], aspect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of files of ratings")
    parser.add_argument("--trials", type=int, default=400, help="studies for each file")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="rated contexts")
    options = parser.parse_args()
    found: dict[tuple[str, int, str], list[Floats]] = defaultdict(list)
    for path in sorted(options.folder.glob("*.json")):
        replies, aspect = two_systems(path)
        for judge, (scores, people) in judges_of(replies, aspect).items():
            for size in options.sizes:
                for kind, rows in simulate(replies, scores, people, size, options.trials).items():
                    found[judge, size, kind].append(rows)
    print("Judge; rated contexts; figure; files; coverage (range over files); width; widest")
    for (judge, size, kind), files in found.items():
        rows, each = np.concatenate(files), [own[:, 0].mean() for own in files]
        covered = f"{rows[:, 0].mean():.1%} ({min(each):.1%} to {max(each):.1%})"
        widths = f"{np.nanmean(rows[:, 1]):.2f} | {np.nanmax(rows[:, 1]):.2f}"
        print(f"| {judge} | {size} | {kind} | {len(files)} | {covered} | {widths} |")


if __name__ == "__main__":
    main()
