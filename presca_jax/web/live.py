"""The "why not?" page of a robot that is driving."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib.figure import Figure

from presca_jax.navigation.drawing.plots import gif_frame
from presca_jax.robot.controller import Controller
from presca_jax.robot.picture import draw_avoided, draw_guidance
from presca_jax.runs.config import Address
from presca_jax.web.server import Nothing, route, start_server

_MARGIN_M = 4.0


class _Opening(msgspec.Struct):
    id: int | None = None


def attach(controller: Controller, address: Address, folder: Path) -> None:
    def state(_: Nothing) -> dict[str, Any]:
        decision = controller.decision
        openings = [
            {"id": each.id, "chance": each.p_success, "chosen": index == decision.chosen}
            for index, each in enumerate(decision.subgoals)
        ]
        openings.sort(key=lambda opening: opening["id"])
        return {"status": decision.status, "reason": decision.reason, "openings": openings}

    def why_not(opening: _Opening) -> dict[str, Any]:
        with controller.lock:
            text = controller.why_not(opening.id)
            return {
                "text": text,
                "can_correct": bool(controller.answer and controller.answer.queried is not None),
            }

    routes = [
        route("GET", "/api/live", Nothing, state),
        route("GET", "/api/picture", _Opening, lambda _: _picture(controller)),
        route("POST", "/api/why_not", _Opening, why_not),
        route(
            "POST", "/api/correct", _Opening, lambda asked: {"text": controller.correct(asked.id)}
        ),
        route("POST", "/api/stop", Nothing, lambda _: {"text": controller.stop()}),
    ]
    start_server("live.html", routes, address, folder)


def _picture(controller: Controller) -> np.ndarray:
    figure, decision = Figure(figsize=(7, 6), dpi=100, layout="constrained"), controller.decision
    axes, here = (
        figure.add_subplot(xlabel="x (m)", ylabel="y (m)"),
        (controller.pose or (0.0, 0.0))[:2],
    )
    ends, names = (here, controller.goal or here), [each.id for each in decision.subgoals]
    with controller.lock:
        draw_avoided(axes, *controller.navigator.keep_out())
    draw_guidance(axes, controller.grid, ends, decision, controller.answer, names)
    places = np.array([*ends, *(each[:2] for each in decision.subgoals)])
    (left, low), (right, high) = places.min(axis=0) - _MARGIN_M, places.max(axis=0) + _MARGIN_M
    axes.set(xlim=(left, right), ylim=(low, high))
    return np.asarray(gif_frame(figure).convert("RGB"))
