"""How many model-labelled sentences are read rightly, with and without the language model.

python -m launch.sentences [--parts=design,held_out,fresh] [--show]

The grammar was written against `design`, and must pass `fresh` and `treacherous`. Keep `held_out`
for scoring.
"""

import collections
import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

from absl import app, flags
from scipy import stats

from launch import tables
from presca_jax.preferences.english import meaning, nouns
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


def outcome(found: Preference | None, label: str, known: Sequence[str], opposite: str = "") -> str:
    """In a label, `*noun` is any new concept with that noun, and `none` means it should ask.

    ` / ` parts readings that are each right. `opposite` is a clause that turns the sentence round.
    """
    labels = label.split(" / ")
    if found is None:
        return "right" if "none" in labels else "asked"
    starred = [word[1:] for word in label.split() if word.startswith("*")]

    def named(name: str | None) -> str | None:
        same = (n for n in starred if name and name not in known and n.removesuffix("s") in name)
        return next(same, name)

    def unordered(clause: Clause) -> tuple[object, ...]:
        names = named(clause.subject), named(clause.other)
        form = clause.verb, clause.link, clause.is_hard
        return form, frozenset(names) if clause.link == "while" else names

    right = [Preference.parse(each.replace("*", "")).clauses for each in labels if each != "none"]
    if any(set(map(unordered, found.clauses)) == set(map(unordered, each)) for each in right):
        return "right"
    said = {(clause.verb, clause.subject) for each in right for clause in each}
    read = {(clause.verb, named(clause.subject)) for clause in found.clauses} - said
    is_turned = {name for _, name in read} & {name for _, name in said}
    return "inverted" if is_turned or tuple(opposite.split()) in read else "misread"


def scored(part: str, by_meaning: Matcher | None) -> Iterator[tuple[str, bool, str]]:
    """Each sentence's outcome, whether it had to be read, and a line that shows it."""
    lines = (FOLDER / f"{part}.tsv").read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        known, label = CONCEPTS[row["env"]].split(), row["prefer"]
        found, _, _ = read_wish(row["sentence"], known, by_meaning)
        kind = outcome(found, label, known, row.get("opposite") or "")
        yield kind, not label.startswith("none"), f"{row['sentence']} | {label} | {found}"


def _share(count: int, total: int) -> str:
    low, high = stats.binomtest(count, total).proportion_ci()
    return f"{count}: {count / total:.1%} ({low:.0%} to {high:.0%})"


def main(_: Sequence[str]) -> None:
    rows, model = [], meaning.matcher()
    readers = {  # a user's own world has no listed synonyms
        "grammar, no synonyms": (True, None),
        "with the model, no synonyms": (True, model),
        "grammar": (False, None),
        "with the model": (False, model),
    }
    for part in flags.FLAGS.parts:
        for reader, (has_none, by_meaning) in readers.items():
            with mock.patch.dict(nouns.SYNONYMS, clear=has_none):
                results = list(scored(part, by_meaning))
            counts = collections.Counter(kind for kind, _, _ in results)
            wishes = [kind for kind, is_wish, _ in results if is_wish]
            rows.append({"Sentences": f"{part} ({len(results)})", "Reader": reader})
            rows[-1] |= {kind.title(): _share(counts[kind], len(results)) for kind in OUTCOMES}
            rows[-1]["Wishes read rightly"] = f"{wishes.count('right')} of {len(wishes)}"
        if flags.FLAGS.show:
            wrong = (f"{kind}: {line}" for kind, _, line in sorted(results) if kind != "right")
            print(*wrong, sep="\n")
    print(tables.markdown(rows))


if __name__ == "__main__":
    flags.DEFINE_list("parts", "design,held_out,fresh", "Which sentences.")
    flags.DEFINE_bool("show", False, "List those that are not read rightly.")
    app.run(main)
