"""How many model-labelled sentences are read rightly, with and without the language model.

python -m launch.sentences [--parts=design,held_out] [--show]

The grammar was written against `design`. Keep `held_out` for scoring.
"""

import collections
import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

from absl import app, flags
from scipy import stats

from launch import tables
from presca_jax.preferences.english import lexicon, meaning
from presca_jax.preferences.english.mentions import Matcher
from presca_jax.preferences.english.reading import read_wish
from presca_jax.preferences.language import Clause, Preference

FOLDER = Path(__file__).parents[1] / "tests" / "preferences" / "sentences"
CONCEPTS = {
    "minecraft": "in_storage_area has_plank has_broken_ladder has_ladder ladder_at_docker",
    "cats": "next_to_cat scratched",
    "office": "on_carpet on_wet_floor at_charger",
}
OUTCOMES = ("right", "asked", "misread", "inverted")


def outcome(found: Preference | None, label: str, known: Sequence[str]) -> str:
    """In a label, `*noun` is any new concept with that noun, and `none` means it should ask."""
    if found is None or label == "none":
        return "asked" if label != "none" else "misread" if found else "right"
    nouns = [word[1:] for word in label.split() if word.startswith("*")]

    def named(name: str | None) -> str | None:
        same = (n for n in nouns if name and name not in known and n.removesuffix("s") in name)
        return next(same, name)

    def unordered(clause: Clause) -> tuple[object, ...]:
        names = named(clause.subject), named(clause.other)
        return clause.verb, clause.link, frozenset(names) if clause.link == "while" else names

    wanted = Preference.parse(label.replace("*", "")).clauses
    if set(map(unordered, found.clauses)) == set(map(unordered, wanted)):
        return "right"
    said = {(clause.verb, clause.subject) for clause in wanted}
    read = {(clause.verb, named(clause.subject)) for clause in found.clauses} - said
    return "inverted" if {name for _, name in read} & {name for _, name in said} else "misread"


def scored(part: str, by_meaning: Matcher | None) -> Iterator[tuple[str, str]]:
    """Each sentence's outcome, and a line that shows it."""
    lines = (FOLDER / f"{part}.tsv").read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        known = CONCEPTS[row["env"]].split()
        found, question, _ = read_wish(row["sentence"], known, by_meaning)
        shown = f"{row['sentence']} | {row['prefer']} | {found or str(question)[:22]}"
        yield outcome(found, row["prefer"], known), shown


def main(_: Sequence[str]) -> None:
    rows, model = [], meaning.matcher()
    readers = {  # a user's own world has no listed synonyms
        "grammar, no synonyms": ({}, None),
        "with the model, no synonyms": ({}, model),
        "grammar": (lexicon.SYNONYMS, None),
        "with the model": (lexicon.SYNONYMS, model),
    }
    for part in flags.FLAGS.parts:
        for reader, (synonyms, by_meaning) in readers.items():
            with mock.patch.object(lexicon, "SYNONYMS", synonyms):
                results = list(scored(part, by_meaning))
            counts = collections.Counter(kind for kind, _ in results)
            low, high = stats.binomtest(counts["right"], len(results)).proportion_ci()
            share = f"{counts['right'] / len(results):.1%} ({low:.0%} to {high:.0%})"
            rows.append({"Sentences": f"{part} ({len(results)})", "Reader": reader, "Share": share})
            rows[-1] |= {kind.title(): str(counts[kind]) for kind in OUTCOMES}
        if flags.FLAGS.show:
            print(
                *(f"{kind}: {line}" for kind, line in sorted(results) if kind != "right"), sep="\n"
            )
    print(tables.markdown(rows))


if __name__ == "__main__":
    flags.DEFINE_list("parts", "design,held_out", "Which sentences.")
    flags.DEFINE_bool("show", False, "List those that are not read rightly.")
    app.run(main)
