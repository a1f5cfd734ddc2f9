"""`presca report` on a teaching or a learning: one page, and the answers as a table."""

import html
import shutil
from pathlib import Path

from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.runs.teaching.answers import answers_csv
from presca_jax.runs.teaching.summary import summarise, summarise_learning
from presca_jax.runs.workdir import read_result
from presca_jax.storage.files import replacing, write_text
from presca_jax.teaching import pictures
from presca_jax.teaching.behaviour import load_behaviour

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>presca: {title}</title>
<style>body {{font: 16px/1.5 system-ui; max-width: 80rem; margin: 2rem auto; padding: 0 1rem}}
img {{display: block; max-width: 100%; margin: 1rem 0}} pre {{white-space: pre-wrap}}</style>
<h1>{title}</h1>
<pre>{summary}</pre>
{images}
</html>
"""


def report(workdir: Path) -> list[Path]:
    result, folder, answers = read_result(workdir), workdir / "report", read_answers(workdir)
    files, images = [folder / "index.html"], []
    if answers:
        images.append(folder / "questions.png")
        pictures.save_picture(images[-1], pictures.draw_questions(workdir, answers))
        files.append(folder / "answers.csv")
        write_text(files[-1], answers_csv(workdir))
    for name in ("rule.png", "region.png"):
        if (workdir / name).exists():
            images.append(folder / name)
            with replacing(images[-1]) as scratch:
                shutil.copyfile(workdir / name, scratch)
    is_teaching = "preference" in result
    if is_teaching and "failure" not in result:
        behaviour = load_behaviour(workdir)
        images.insert(0, folder / "behaviour.gif")
        pictures.save_animation(images[0], result["preference"], behaviour)
        for number, episode in enumerate(behaviour["after"]):
            images.append(folder / f"episode-{number}.png")
            pictures.save_picture(images[-1], pictures.draw_episode(f"Episode {number}", episode))
    summary = (summarise if is_teaching else summarise_learning)(result | {"pictures": []})
    summary += "\n" + result.get("failure", "")
    page = _PAGE.format(
        title=html.escape(result["preference" if is_teaching else "concept"]),
        summary=html.escape(summary),
        images="\n".join(f'<img src="{path.name}" alt="{path.stem}">' for path in images),
    )
    write_text(files[0], page)
    return files + images[:2]
