"""A person's visit for `presca learn`: answer, and see what was learned."""

from pathlib import Path
from typing import Any

from presca_jax.runs.teaching import learn
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.runs.workdir import Result
from presca_jax.web.page_teacher import PageTeacher, execute_with_undo


class LearningSession:
    def __init__(self, config: LearnConfig, workdir: Path) -> None:
        self.config, self.teacher = config, PageTeacher(workdir)
        self.workdir = self.standing = workdir
        self.legend: dict[str, Any] = {}

    def run(self) -> tuple[Path, Result]:
        folder, result = execute_with_undo(learn.job(self.teacher), self.config, self.workdir)
        shown = result | {"concepts": {result["concept"]: result | {"source": "taught"}}}
        self.teacher.await_reply("result", "result-1", result=shown)
        self.teacher.show("finished")
        self.teacher.answered()
        return folder, result
