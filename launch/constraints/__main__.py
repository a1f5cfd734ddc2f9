"""The table of PPO under constraints in docs/results-preferences.md. It needs gymnax.

    python -m launch.constraints [--seeds=5] [--tasks=CartPole] [--agents=hard,tuned]

`--agents=fsrl` needs the packages that peer.py names. `--seeds=0` only prints what has been run.
"""

from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

from launch import tables
from launch.constraints.table import FIXED, UNTAUGHT, Bench
from launch.constraints.tasks import REPORT
from presca_jax.runs.jobs import cache_compilations

AGENTS = {
    "untaught": {"no preference": UNTAUGHT},
    "tuned": {"tuned": ""},
    "fixed": {"penalty of 1": FIXED},
    "fsrl": {"FSRL's PPO-Lagrangian": "fsrl"},
    "soft": {"ours, `if possible`": "soft 1"},
    "soft_scaled": {"the same, rewards × 100": "soft 100", "the same, × 0.01": "soft 0.01"},
    "hard": {"ours, hard": "hard 1"},
    "hard_scaled": {"hard, rewards × 100": "hard 100", "hard, × 0.01": "hard 0.01"},
}
_TASKS = flags.DEFINE_list("tasks", list(REPORT), "Of tasks.py.")
_AGENTS = flags.DEFINE_list("agents", sorted(AGENTS.keys() - {"fsrl"}), "Which ones to train.")


def main(_: Sequence[str]) -> None:
    cache_compilations()
    benches = [Bench(name, Path(tables.WORKDIR.value) / "constraints") for name in _TASKS.value]
    chosen = [agent for kind in _AGENTS.value for agent in AGENTS[kind].values()]
    for seed in range(5 if tables.SEEDS.value is None else tables.SEEDS.value):
        for agent in chosen:
            for bench in benches:
                bench.run(agent or bench.tuned(), tables.FIRST_SEED.value + seed)
    rows = [
        bench.row(title if agent else f"{title} {bench.tuned()}", agent or bench.tuned())
        for bench in benches
        for group in AGENTS.values()
        for title, agent in group.items()
        if bench.runs(agent or bench.tuned())
    ]
    print(tables.markdown(rows))


if __name__ == "__main__":
    app.run(main)
