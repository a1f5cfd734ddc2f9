"""What questions, concepts and agents look like in Jupyter."""

import base64
import html
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

_SHOWN_PX, _RING_PX = 384, 9
_SCORES = {
    "goal_achieved": ".0%",
    "preference_aligned": ".0%",
    "gave_up": ".0%",
    "mean_return": ".2f",
}


def figure(frame: np.ndarray, caption: str, point: tuple[int, int] | None = None) -> str:
    """Small art is enlarged without blurring. The `point`, a row and a column, gets a ring."""
    scale = _SHOWN_PX / max(frame.shape[:2])
    size = (max(1, round(frame.shape[1] * scale)), max(1, round(frame.shape[0] * scale)))
    resampling = Image.Resampling.NEAREST if scale > 1 else Image.Resampling.LANCZOS
    image = Image.fromarray(frame).resize(size, resampling)
    if point:
        row, column = (np.add(point, 0.5) * scale).tolist()
        for radius, colour in ((_RING_PX + 2, "black"), (_RING_PX, "white")):
            ImageDraw.Draw(image).circle((column, row), radius, outline=colour, width=2)
    image.save(png := io.BytesIO(), "png")
    source, text = base64.b64encode(png.getvalue()).decode(), html.escape(caption)
    picture = f'<img src="data:image/png;base64,{source}" alt="{text}">'
    return f"<figure>{picture}<figcaption>{text}</figcaption></figure>"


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
