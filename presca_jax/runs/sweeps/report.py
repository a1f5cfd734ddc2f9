"""`presca report` on a sweep: one page that needs no other file, and its table in three forms."""

import base64
import html
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from presca_jax.runs.config import flatten
from presca_jax.runs.sweeps import table
from presca_jax.runs.sweeps.means import MeanInterval, Means, means_over_seeds
from presca_jax.runs.sweeps.plan import read_plan, workdir_of
from presca_jax.runs.sweeps.plots import plot
from presca_jax.runs.workdir import RUN
from presca_jax.storage import files

Cells = list[list[str]]
_ERRORS_SHOWN = 100
_OF_ONE_RUN = ("config", "inputs", "vocabulary", "written")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}"}
_LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>body {{font: 15px/1.5 system-ui; max-width: 80rem; margin: 2rem auto; padding: 0 1rem}}
div {{overflow-x: auto}} table {{border-collapse: collapse; font-variant-numeric: tabular-nums}}
th, td {{padding: .3rem .7rem; text-align: left; border-bottom: 1px solid #ddd}}
img {{max-width: 100%; width: 32rem}}</style>
<h1>{title}</h1>
<p>{counts}</p>
<h2>Means over seeds</h2>
<p>In brackets: a 95% percentile bootstrap interval. Only the runs that are done enter a mean.</p>
{means}
{plots}
{failures}
<h2>Made with</h2>
{about}
</html>
"""


def report(sweep: Path) -> list[Path]:
    """A sweep that is still running is reported as far as it has come."""
    plan, folder = read_plan(sweep), sweep / "report"
    rows = table.read_rows(sweep, plan)
    means = means_over_seeds(rows, plan.columns)
    cells = as_cells(means)
    failures = [
        [f"{len(stopped):,}", table.describe_labels(stopped[0].run), error]
        for error, stopped in table.errors(rows)[:_ERRORS_SHOWN]
    ]
    records = (workdir_of(sweep, row.run.name) / "run.json" for row in rows if row.status == "done")
    record = files.read_json(next((r for r in records if r.exists()), sweep / "run.json"), RUN)
    about = plan.fixed | flatten({k: v for k, v in record.items() if k not in _OF_ONE_RUN})
    page = _PAGE.format(
        title=html.escape(f"A sweep of {plan.command}"),
        counts=table.summarise(rows).partition("\n")[0],
        means=_html(cells),
        plots="\n".join(_image(means, column) for column in means.columns if means.labels),
        failures="<h2>Failures</h2>" + _html([["Runs", "First", "Why"], *failures])
        if failures
        else "",
        about=_html([["Field", "Value"], *([key, _text(value)] for key, value in about.items())]),
    )
    texts = {
        "index.html": page,
        "table.csv": _csv(means),
        "table.md": markdown(cells) + "\n",
        "table.tex": _latex(cells),
    }
    for name, text in texts.items():
        files.write_text(folder / name, text)
    return [folder / name for name in texts]


def as_cells(means: Means) -> Cells:
    return [
        [*means.labels, "done", "failed", *means.columns],
        *(
            [
                *map(_text, group.labels),
                f"{group.done:,} of {group.runs:,}",
                f"{group.failed:,}",
                *(_interval(group.estimates.get(column), group.done) for column in means.columns),
            ]
            for group in means.groups
        ),
    ]


def markdown(cells: Cells) -> str:
    header, *body = ([re.sub(r"([\\|<\[*`])", r"\\\1", cell) for cell in row] for row in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [] if value is None else [value]
    return ", ".join(" ".join(str(part).split()) for part in parts)


def _interval(estimate: MeanInterval | None, done: int) -> str:
    if estimate is None:
        return ""
    mean, low, high = (f"{x:.0f}" if abs(x) >= 1e4 else f"{x:.4g}" for x in estimate[:3])
    text = mean if math.isnan(estimate.low) else f"{mean} ({low} to {high})"
    return text if estimate.runs == done else f"{text}, from {estimate.runs} of {done} runs"


def _csv(means: Means) -> str:
    figures = [f"{column}.{part}" for column in means.columns for part in MeanInterval._fields]
    rows = (
        dict(zip(means.labels, map(_text, group.labels), strict=True))
        | {"runs": group.runs, "done": group.done, "failed": group.failed}
        | {
            f"{column}.{part}": value
            for column, estimate in group.estimates.items()
            for part, value in estimate._asdict().items()
            if not math.isnan(value)
        }
        for group in means.groups
    )
    return files.csv_text(rows, [*means.labels, "runs", "done", "failed", *figures])


def _latex(cells: Cells) -> str:
    escapes = str.maketrans(_LATEX)
    header, *body = (" & ".join(c.translate(escapes) for c in row) + r" \\" for row in cells)
    begin = r"\begin{tabular}{" + "l" * len(cells[0]) + "}"
    return "\n".join([begin, r"\hline", header, r"\hline", *body, r"\hline", "\\end{tabular}\n"])


def _html(cells: Cells) -> str:
    def line(tag: str, row: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

    lines = [line("th", cells[0]), *(line("td", row) for row in cells[1:])]
    return '<div tabindex="0"><table>' + "\n".join(lines) + "</table></div>"


def _image(means: Means, column: str) -> str:
    picture = io.BytesIO()
    plot(means, column).savefig(picture, format="png")
    data = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{html.escape(column)}, as in the table" src="data:image/png;base64,{data}">'
