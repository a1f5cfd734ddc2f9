"""How many model-labelled sentences are read rightly, get a question, or are misread.

python -m launch.sentences [--parts=blind,held_out] [--show]

The grammar was written against `design` and `worlds`, and must pass `fresh` and `treacherous`.
`blind` and `held_out` are only for scoring, so `--show` does not list their failures.
"""

import collections
import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

from absl import app, flags
from scipy import stats

from launch import tables
from presca_jax.preferences.english import meaning, thesaurus
from presca_jax.preferences.english.concepts import Similarity
from presca_jax.preferences.english.reading import read_preference
from presca_jax.preferences.equivalence import are_equivalent
from presca_jax.preferences.language import Preference

FOLDER = Path(__file__).parents[1] / "tests" / "preferences" / "sentences"
CONCEPTS = {
    "minecraft": "in_storage_area has_plank has_broken_ladder has_ladder ladder_at_docker",
    "cats": "next_to_cat scratched",
    "office": "on_carpet on_wet_floor at_charger",
}
SET_ASIDE = ("blind", "held_out")
OUTCOMES = ("right", "asked", "misread")
_QUESTION = {"ask", "none"}


def outcome(found: Preference | None, label: str, known: Sequence[str]) -> str:
    """In a label, `ask` or `none` is a question, and `*noun` any new concept with that noun.

    ` / ` parts readings that are each right. A reading is right if its automaton is equivalent.
    """
    labels = set(label.split(" / "))
    if found is None:
        return "right" if labels & _QUESTION else "asked"
    new = [name for name in found.concepts if name not in known]

    def named(word: str) -> str:
        same = (name for name in new if word[0] == "*" and word[1:].removesuffix("s") in name)
        return next(same, word.lstrip("*"))

    right = (Preference.parse(" ".join(map(named, each.split()))) for each in labels - _QUESTION)
    return "right" if any(are_equivalent(found, each) for each in right) else "misread"


def scored(part: str, similarity: Similarity | None) -> Iterator[tuple[str, bool, str]]:
    """Each sentence's outcome, whether it had to be read, and a line that shows it.

    A row holds a world that ships or a list of concepts, the sentence, and its label.
    """
    lines = (FOLDER / f"{part}.tsv").read_text(encoding="utf-8").splitlines()
    for world, sentence, label, *_ in csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
        if sentence == "sentence":
            continue
        known = CONCEPTS.get(world, world).replace(",", " ").split()
        found = read_preference(sentence, known, similarity).preference
        is_request = label.split(" / ")[0] not in _QUESTION
        yield outcome(found, label, known), is_request, f"{sentence} | {label} | {found}"


def _share(count: int, total: int) -> str:
    low, high = stats.binomtest(count, total).proportion_ci()
    return f"{count}: {count / total:.1%} ({low:.0%} to {high:.0%})"


def main(_: Sequence[str]) -> None:
    rows = []
    readers = {
        "with the model": (False, meaning.similarity()),
        "without the model": (False, None),
        "without the model or synonyms": (True, None),
    }
    for part in flags.FLAGS.parts:
        for reader, (has_no_synonyms, similarity) in readers.items():
            with mock.patch.dict(thesaurus.SYNONYMS, clear=has_no_synonyms):
                results = list(scored(part, similarity))
            counts = collections.Counter(kind for kind, _, _ in results)
            requests = [kind for kind, is_request, _ in results if is_request]
            rows.append({"Sentences": f"{part} ({len(results)})", "Reader": reader})
            rows[-1] |= {kind.title(): _share(counts[kind], len(results)) for kind in OUTCOMES}
            rows[-1]["Requests read rightly"] = f"{requests.count('right')} of {len(requests)}"
            if flags.FLAGS.show and similarity and part not in SET_ASIDE:
                wrong = (f"{kind}: {line}" for kind, _, line in sorted(results) if kind != "right")
                print(*wrong, sep="\n")
    print(tables.markdown(rows))


if __name__ == "__main__":
    flags.DEFINE_list("parts", list(SET_ASIDE), "Which sentences.")
    flags.DEFINE_bool("show", False, "List those that are not read rightly.")
    app.run(main)
