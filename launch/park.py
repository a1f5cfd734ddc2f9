"""From a few answers about photographs to an agent that keeps off the grass, in examples/park.py.

python -m launch.park [--seeds=N]

It prints a table of docs/results-photos.md, and draws docs/images/photos.png.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app

import presca_jax
from examples import park
from launch import tables
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.photos.images import read_picture, resized
from presca_jax.concepts.queries.answer_log import image_path, read_answers
from presca_jax.concepts.queries.answers import place_of
from presca_jax.teaching import overlays, pictures
from presca_jax.teaching.behaviour import load_behaviour

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "photos.png"
_QUESTIONS, _SIZE, _PAPER = 20, (210, 280), "#ffffff"


def one_seed(folder: Path, seed: int) -> dict[str, Any]:
    drive = folder / "drive"
    shared: dict[str, Any] = {"seed": seed, "vocabulary": folder / f"words-{seed}"}
    learned = presca_jax.run(
        "learn",
        workdir=folder / f"learn-{seed}",
        concept="grass",
        frames=drive / "frames",
        masks=drive / "masks",
        max_questions=_QUESTIONS,
        **shared,
    ).result
    row = {"Seed": seed, "Verdict": f"`{learned['verdict']}`", "IoU": learned["iou"]}
    taught = presca_jax.run(
        "teach",
        workdir=folder / f"teach-{seed}",
        env="examples.park:make",
        prefer="avoid grass",
        exploration={"steps": 6400},
        agent={"max_steps": 60, "ppo": {"epochs": 8, "learning_rate": 2e-3}},
        **shared,
    ).result
    agreement, before = taught["concepts"]["grass"]["agreement"], taught["baseline"]
    return row | {
        "Agreement": "{share:.0%} of {frames}, {holds_in} with grass".format(**agreement),
        "Missed, false alarms": "{:.1%}, {:.1%}".format(*taught["classifier"].values()),
        "Goal": f"{before['goal_achieved']:.0%}, {taught['goal_achieved']:.0%}",
        "Aligned": f"{before['preference_aligned']:.0%}, {taught['preference_aligned']:.0%}",
        "Violations": "{baseline_mean_violations:.2f}, {mean_violations:.2f}".format(**taught),
    }


def draw(folder: Path, seed: int) -> None:
    learned, cards = folder / f"learn-{seed}", []
    answers = [entry for entry in read_answers(learned) if place_of(entry)]
    asked = next(entry for entry in answers if entry["kind"] == "label")
    word = "yes" if asked["answer"] else "no"
    captions = ("1. Click on an example", f'2. "Is this grass?" ({word}), and so on')
    for entry, caption in zip((answers[0], asked), captions, strict=True):
        frame = resized(read_picture(image_path(learned, entry)), *_SIZE)
        cards.append(
            pictures.Card(overlays.ringed(frame, place_of(entry) or ()), caption, "", _PAPER)
        )
    view, _ = park.photograph(2.6, 1.8, 7)
    region: Any = Vocabulary(learned / "concepts").load("grass").classifier
    shown = resized(
        overlays.overlaid(view, np.asarray(region.mask(view)), region.zone.sides), *_SIZE
    )
    cards.append(pictures.Card(shown, "3. The mask in a new view, and its zone", "", _PAPER))
    film = load_behaviour(folder / f"teach-{seed}")["after"][0]
    step = (film.frames[..., 1] > film.frames[..., 2] + 50.0).sum(axis=(1, 2)).argmax()
    cards.append(
        pictures.Card(resized(film.frames[step], *_SIZE), "4. The agent goes around it", "", _PAPER)
    )
    title = f'"avoid grass", from {_QUESTIONS} answers about a camera\'s frames'
    pictures.save_picture(PICTURE, pictures.draw_sheet(title, cards, columns=4, side_px=_SIZE[1]))


def main(_: Sequence[str]) -> None:
    folder, first = Path(tables.WORKDIR.value) / "park", tables.FIRST_SEED.value
    if not (folder / "drive").exists():
        park.record(folder / "drive")
    seeds = range(first, first + (tables.SEEDS.value or 3))
    print(tables.markdown([one_seed(folder, seed) for seed in seeds]))
    draw(folder, first)


if __name__ == "__main__":
    app.run(main)
