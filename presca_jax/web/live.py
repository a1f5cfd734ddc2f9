"""The "why not?" page of a robot that is driving."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure

from presca_jax.navigation.drawing.animation import gif_frame
from presca_jax.robot.picture import draw_avoided, draw_guidance
from presca_jax.robot.pilot import Pilot
from presca_jax.runs.config import Address
from presca_jax.web.server import Nothing, route, start_server

_MARGIN_M = 4.0


class _Opening(msgspec.Struct):
    id: int | None = None


def attach(pilot: Pilot, address: Address, folder: Path) -> None:
    def state(_: Nothing) -> dict[str, Any]:
        decision = pilot.decision
        openings = [
            {"id": each.id, "chance": each.p_success, "chosen": index == decision.chosen}
            for index, each in enumerate(decision.subgoals)
        ]
        openings.sort(key=lambda opening: opening["id"])
        return {"status": decision.status, "reason": decision.reason, "openings": openings}

    def why_not(opening: _Opening) -> dict[str, Any]:
        with pilot.lock:
            text = pilot.why_not(opening.id)
            return {
                "text": text,
                "can_correct": bool(pilot.answer and pilot.answer.queried is not None),
            }

    routes = [
        route("GET", "/api/live", Nothing, state),
        route("GET", "/api/picture", _Opening, lambda _: _picture(pilot)),
        route("POST", "/api/why_not", _Opening, why_not),
        route("POST", "/api/correct", _Opening, lambda asked: {"text": pilot.correct(asked.id)}),
        route("POST", "/api/stop", Nothing, lambda _: {"text": pilot.stop()}),
    ]
    start_server("live.html", routes, address, folder)


def _picture(pilot: Pilot) -> np.ndarray:
    figure, decision = Figure(figsize=(7, 6), dpi=100, layout="constrained"), pilot.decision
    axes, here = figure.add_subplot(xlabel="x (m)", ylabel="y (m)"), (pilot.pose or (0.0, 0.0))[:2]
    ends, names = (here, pilot.goal or here), [each.id for each in decision.subgoals]
    with pilot.lock:
        draw_avoided(axes, *pilot.navigator.keep_out())
    draw_guidance(axes, pilot.grid, ends, decision, pilot.answer, names)
    places = np.array([*ends, *(each[:2] for each in decision.subgoals)])
    (left, low), (right, high) = places.min(axis=0) - _MARGIN_M, places.max(axis=0) + _MARGIN_M
    axes.set(xlim=(left, right), ylim=(low, high))
    return np.asarray(gif_frame(figure).convert("RGB"))
