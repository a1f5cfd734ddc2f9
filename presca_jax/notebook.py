"""What questions, concepts and agents look like in Jupyter."""

import base64
import html
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

_SHOWN_PX, _RING_PX = 384, 9
_STEP_MS, _REST_MS = 100, 900
_SCORES = {
    "goal_achieved": ".0%",
    "preference_aligned": ".0%",
    "gave_up": ".0%",
    "shield_rate": ".1%",
    "mean_return": ".2f",
}


def figure(frames: np.ndarray, caption: str, point: tuple[int, int] | None = None) -> str:
    """The last frame, beside an animation that leads up to it if there are more. The `point`, a row
    and a column, gets a ring."""
    scale, text = _SHOWN_PX / max(frames.shape[1:3]), html.escape(caption)
    size = (max(1, round(frames.shape[2] * scale)), max(1, round(frames.shape[1] * scale)))
    resampling = Image.Resampling.NEAREST if scale > 1 else Image.Resampling.LANCZOS
    images = [Image.fromarray(frame).resize(size, resampling) for frame in frames]
    if point:
        row, column = (np.add(point, 0.5) * scale).tolist()
        for radius, colour in ((_RING_PX + 2, "black"), (_RING_PX, "white")):
            ImageDraw.Draw(images[-1]).circle((column, row), radius, outline=colour, width=2)
    clip = _png(images, "How it got there") if len(images) > 1 else ""
    return f"<figure>{_png(images[-1:], text)}{clip}<figcaption>{text}</figcaption></figure>"


def _png(images: list[Image.Image], alt: str) -> str:
    durations = [_STEP_MS] * len(images[1:]) + [_REST_MS]
    images[0].save(
        png := io.BytesIO(), "png", save_all=True, append_images=images[1:], duration=durations
    )
    source = base64.b64encode(png.getvalue()).decode()
    return f'<img src="data:image/png;base64,{source}" alt="{alt}" style="display: inline">'


def table(rows: Mapping[str, Any]) -> str:
    cells = (
        f"<tr><th>{html.escape(name)}</th><td>{html.escape(str(value))}</td></tr>"
        for name, value in rows.items()
        if value is not None
    )
    return f"<table>{''.join(cells)}</table>"


def scores(preference: str, figures: Mapping[str, Any]) -> str:
    """An agent's, each beside that of the agent without the preference."""
    untaught = {"mean_return": figures.get("baseline_mean_return")} | (
        figures.get("baseline") or {}
    )
    rows = {"Preference": preference}
    for key, form in _SCORES.items():
        if (value := figures.get(key)) is not None:
            beside = "" if untaught.get(key) is None else f" (untaught: {untaught[key]:{form}})"
            rows[key.replace("_", " ").capitalize()] = f"{value:{form}}{beside}"
    return table(rows | {"Warnings": " ".join(figures["warnings"]) or None})
