"""The one learning loop. Its caller asks for a question, and tells the answer."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from presca_jax.concepts.concept import OBSERVATIONS, Concept, reads_observations
from presca_jax.concepts.learners.protocol import Learner, Outcome
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.queries.answers import CORRECTION, Answer, asked, checked
from presca_jax.concepts.queries.teachers import Question, Teacher
from presca_jax.errors import PrescaError
from presca_jax.progress import progress


class Task(NamedTuple):
    """One concept to learn, or to improve on after an earlier task."""

    concepts: tuple[str, ...]
    """Its name, and then any others that the learner may ask about."""
    learner: Learner
    problem: Any
    settings: Any
    appearance: str | Callable[[], str]
    """A function is called only for a concept that reads frames, since it may render some."""
    causes: str
    notes: Mapping[str, Any]


class Learned(NamedTuple):
    concept: Concept
    outcome: Outcome


NextTask = Callable[[Sequence[Learned]], Task | None]
"""Made from what has been learned before it. `None` ends the session."""


class LearningSession:
    """Learns concepts in turn. All that it asks and concludes follows from the `log`, so resuming,
    replaying, undoing and correcting only edit that.
    """

    def __init__(self, tasks: Sequence[NextTask], log: AnswerLog, limit: int | None = None) -> None:
        """It asks at most `limit` questions, of all kinds."""
        self.log, self._tasks, self._limit = log, tasks, limit
        self.resources = contextlib.ExitStack()
        self.completed: list[Learned] = []
        """What came of the tasks before the present one."""
        self.before_next_task: Callable[[], None] = lambda: None
        """Making a task may take minutes, as when an agent is trained for it."""
        self._begun: list[tuple[Task, Any]] = []
        self._open: Question | None = None
        self._is_over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops any work in the background, such as reading photographs."""
        self.resources.close()

    def ask(self) -> Question | None:
        """The next question, or `None` if there is no more to ask. It is the same until `tell`."""
        while not (self._open or self._is_over):
            question = self._next_question()
            if self._limit is not None and len(asked(self.log.standing)) >= self._limit:
                question = None
            if not question:
                self._is_over = True
            elif not self.log.recall(question):
                self.reopen(question)
        return self._open

    def tell(self, answer: Any) -> None:
        """`True` or `False` for a label, four sides for a box, or `None` for "can't tell"."""
        if not self._open:
            raise PrescaError("There is no open question to answer. Call ask() before tell().")
        self.log.add(self._open, checked(self._open, answer))
        self._open = None

    def undo(self, number: int | None = None) -> None:
        """Takes back the latest answer that stands, or the one of this `number`, and no other."""
        standing = [each for each in self.log.standing if number in (None, each.number)]
        if not standing:
            raise PrescaError(
                "There is no such answer to undo." if self.log else "Nothing to undo."
            )
        self.log.undo(standing[-1].number)
        asks_it = (standing[-1].concept in task.concepts for task, _ in self._begun)
        first = next((at for at, each in enumerate(asks_it) if each), len(self._begun))
        del self._begun[first + 1 :], self.completed[first:]
        self.reopen(None)

    def correct(self, question: Question, label: bool) -> None:
        """Adds an answer that nobody asked for. An open question stays open."""
        question = dataclasses.replace(question, kind="label", purpose=CORRECTION)
        self.log.add(question, checked(question, label))
        self._is_over = False

    def hurry(self) -> None:
        """Drops the open question, and asks the learner to come to a verdict soon."""
        task, state = self.present
        task.learner.hurry(state, self._answers_for(task))
        self.reopen(None)

    def reopen(self, question: Question | None) -> None:
        """Makes this the open question. With `None`, the next `ask` turns to the learner again."""
        self._open = question and dataclasses.replace(question, number=len(self.log))
        self._is_over = False
        self.log.note_asking()

    def answer_with(self, teacher: Teacher) -> None:
        """Puts every remaining question to the teacher."""
        with progress("Asking and learning") as advance:
            while question := self.ask():
                self.tell(getattr(teacher, question.kind)(question))
                advance(1)

    @property
    def present(self) -> tuple[Task, Any]:
        """The task that it is asking about, and its learner's state."""
        if not self._begun:
            self._begin(self._tasks[0]([]))
        return self._begun[-1]

    def conclude(self) -> list[Learned]:
        """Each concept so far, as the answers that stand make it."""
        learned = [*self.completed, self._concluded()] if self._tasks else []
        return list({each.concept.name: each for each in learned}.values())

    def _next_question(self) -> Question | None:
        while self._tasks:
            task, state = self.present
            question = task.learner.ask(state, self._answers_for(task))
            if question and question.concept not in task.concepts:
                raise PrescaError(  # it would never hear the answer, and ask for ever
                    f"The learner asks about {question.concept}, and may only ask about "
                    f"{', '.join(task.concepts)}."
                )
            if question or len(self._begun) == len(self._tasks):
                return question
            learned = [*self.completed, self._concluded()]
            self.before_next_task()
            if not (following := self._tasks[len(self._begun)](learned)):
                break
            self._begin(following)
            self.completed = learned
        return None

    def _begin(self, task: Task | None) -> None:
        assert task is not None
        self._begun.append((task, task.learner.begin(task.problem, task.settings)))

    def _answers_for(self, task: Task) -> list[Answer]:
        return [each for each in self.log.standing if each.concept in task.concepts]

    def _concluded(self) -> Learned:
        task, state = self.present
        outcome = task.learner.conclude(state, answers := self._answers_for(task))
        if outcome.verdict == "learned" and not len(outcome.examples.labels):
            outcome = outcome._replace(verdict="unanswered")
        count = {"verdict": outcome.verdict, "questions": len(asked(answers))}
        count["cannot_tell"] = sum(each.kind == "label" and each.said is None for each in answers)
        notes = {**task.notes, **count, **outcome.notes}
        art = OBSERVATIONS if reads_observations(outcome.classifier) else task.appearance
        parts = (
            outcome.classifier,
            outcome.examples,
            art() if callable(art) else art,
            task.causes,
            notes,
        )
        return Learned(Concept(task.concepts[0], *parts), outcome)
