"""`Session` and `learn`: one concept, from any source and any teacher."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from presca_jax.api.sources import Source, open_source
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import ART_SAMPLE_FRAMES, OBSERVATIONS, REGION, Concept
from presca_jax.concepts.episode_files import Recording
from presca_jax.concepts.learners.photos import learner as photos
from presca_jax.concepts.learners.photos.settings import DistillationSettings, PhotoSettings
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.names import canonical
from presca_jax.concepts.photos.sampling import Sample
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.queries.teachers import Question, SimulatedTeacher, Teacher, as_teacher
from presca_jax.concepts.session import LearningSession, Task
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError, unknown, validated
from presca_jax.preferences.language import Clause, Preference
from presca_jax.teaching.acquisition import Acquisition, Method, recorded_task
from presca_jax.teaching.backends.registry import choose_backend
from presca_jax.teaching.curriculum import Request, plan_curriculum
from presca_jax.teaching.domain import Domain, groundings_of
from presca_jax.teaching.photographs import photo_task
from presca_jax.teaching.regions import distilled_after_learning
from presca_jax.teaching.settings import ExplorationSettings, Limits
from presca_jax.teaching.verdicts import concluded, is_worth_storing


class Session(LearningSession):
    """Learns the concept `name` from `source`, while you own the loop.

    `source` is an environment (ours, Gymnasium's, gymnax's or navix's), recorded episodes (a
    file, or a dict of its arrays), an array of frames or of observations, or photographs (a
    folder, a video, or frames with `method="photos"`).

    `method` names the learner, and `settings` is a dict of its own. In an environment, `known`,
    `causes` and `exploration` are as for `presca learn`. A concept from photographs gets a quick
    network when its questions end, by the settings in `distillation`.

    Nothing is written unless you ask. With a `vocabulary`, it goes on from the answers to the
    stored version, unless you `relearn`, and stores the concept when the questions end. With a
    `workdir`, each answer is kept there at once, and a later session goes on from them.
    """

    def __init__(
        self,
        name: str,
        source: Any,
        *,
        max_questions: int | None = None,
        seed: int = 0,
        method: str = "frugal",
        settings: Any = None,
        known: str | None = None,
        causes: str | None = None,
        exploration: Mapping[str, Any] | None = None,
        backbone: str | None = None,
        distillation: Mapping[str, Any] | DistillationSettings | None = None,
        vocabulary: str | Path | Vocabulary | None = None,
        relearn: bool = False,
        workdir: str | Path | AnswerLog | None = None,
        start_from: Vocabulary | None = None,
        for_person: bool = False,
        shows_sheets: bool = False,
    ) -> None:
        """`start_from` is a vocabulary that is only read. `for_person` draws on photographs as soon
        as they are read, which is quicker but differs from run to run. With `shows_sheets`, a rare
        concept over observations is also sought by `box` questions about sheets of frames.
        """
        limits = validated(Limits, {"max_questions": max_questions, "seed": seed})
        log = workdir if isinstance(workdir, AnswerLog) else AnswerLog(workdir)
        super().__init__([lambda _: self._task], log, limits.max_questions)
        self.name, self._seed, self._borrowed = canonical(name), limits.seed, list[Concept]()
        if vocabulary is not None and not isinstance(vocabulary, Vocabulary):
            vocabulary = Vocabulary(vocabulary)
        if vocabulary:
            vocabulary.check_writable()
        self._vocabulary = vocabulary
        self._offered = start_from or offered_to(log.folder, vocabulary)
        self._earlier = None if relearn else self._offered

        self._distillation = validated(DistillationSettings, distillation or {})
        self._distilled: tuple[Any, Concept] | None = None

        is_photos = method.lower() == photos.METHOD
        given = settings or {}
        self.source: Source = open_source(
            source,
            self._seed,
            validated(ExplorationSettings, exploration or {}),
            validated(dict, given).get("frames", PhotoSettings().frames),
            as_photos=is_photos,
        )
        if not isinstance(self.source, Domain) and (known or causes or exploration):
            raise PrescaError("`known`, `causes` and `exploration` are for an environment.")
        if isinstance(self.source, Sample):
            if not is_photos and method.lower() != "frugal":
                raise PrescaError(f"The method {method} does not apply to photographs.")
            self._task = photo_task(
                self.name,
                self.source,
                validated(PhotoSettings, given),
                log,
                self.resources,
                limit=self._limit,
                seed=self._seed,
                latest=self._latest(lambda concept: concept.is_of_photos),
                backbone=backbone,
                may_cache=bool(log.folder or vocabulary),
                is_timed=for_person,
            )
        else:
            chosen = Method.of(method, given, self._limit, shows_sheets=shows_sheets)
            if isinstance(self.source, Recording):
                self._task = self._from_recording(self.source, chosen)
            else:
                self._task = self._in_domain(self.source, chosen, known, causes)
        others = {each.concept for each in log.standing}.difference(self._task.concepts)
        if others and log is not workdir:  # a command has compared its whole config
            self.resources.close()
            raise PrescaError(
                f"{log.folder} holds answers about {min(others)}. Give a new workdir."
            )
        for concept in self._borrowed if log.folder else ():
            Vocabulary(Path(log.folder or "", "borrowed")).add(concept)

    def ask(self) -> Question | None:
        """The next question, or `None` if there is no more to ask. It is the same until `tell`."""
        was_over, question = self._is_over, super().ask()
        if not (question or was_over):
            self._store()
        return question

    def close(self) -> None:
        """Also stores the answers so far in the `vocabulary`, if the questions have not ended."""
        if self.log.standing and not self._is_over:
            self._store()
        super().close()

    def _store(self) -> None:
        if self._vocabulary and is_worth_storing(concept := self.concept):
            self._vocabulary.add(concept)

    @property
    def concept(self) -> Concept:
        """What the answers so far make of it. Before the questions end, it is `undecided`."""
        concept = concluded(self)[0]
        return self.finished(concept) if self._is_over else concept

    def finished(self, concept: Concept) -> Concept:
        """For one that it has concluded: with a quick network, if it is from photographs."""
        is_wanted = isinstance(self.source, Sample) and self._task.settings.quick
        if not (is_wanted and is_worth_storing(concept)):
            return concept
        assert isinstance(self.source, Sample)
        region: Any = concept.classifier
        basis = region.head.weights.tobytes(), concept.notes
        if not self._distilled or self._distilled[0] != basis:
            pool = self.present[1].problem.pool
            numbers = list(dict.fromkeys([*pool.numbers, *self.source.numbers]))
            given = self.source._replace(numbers=numbers), concept, self._distillation, self._seed
            quick = distilled_after_learning(*given, keeps_features=pool.features.keeps)
            self._distilled = basis, quick
        return self._distilled[1]

    def simulated_teacher(self, *slips: Any) -> Teacher:
        """One that reads the source's own truth."""
        if isinstance(self.source, Domain):
            truth, names = self.source.table, self.source.names
        elif isinstance(self.source, Recording):
            truth, names = self.source, {name: name for name in self.source.labels}  # type: ignore[assignment]
        if isinstance(self.source, Sample) or not names:
            raise PrescaError(f"This source does not say where {self.name} holds. Give a teacher.")
        if self.name not in names:
            raise unknown("concept", self.name, names)
        return SimulatedTeacher(truth, names, self._seed, *slips)

    def _latest(self, fits: Callable[[Concept], bool]) -> Concept | None:
        """The latest version that fits, whatever its verdict: no answer to it is dropped."""
        latest = (
            next(filter(fits, self._earlier.newest_first(self.name)), None)
            if self._earlier
            else None
        )
        self._borrowed += [latest] if latest else []
        return latest

    def _from_recording(self, recording: Recording, method: Method) -> Task:
        source = recording.episodes

        def fits(concept: Concept) -> bool:
            if concept.reads == OBSERVATIONS:
                return not concept.misfit_in(source.layout)
            first = source.frames(source.seen[:ART_SAMPLE_FRAMES])
            return concept.classifier.kind != REGION and concept.shares_colours_with(first)

        earlier = self._latest(fits)
        return recorded_task(
            self.name, source, method, self._seed, earlier.examples if earlier else None
        )

    def _in_domain(
        self, domain: Domain, method: Method, known: str | None, causes: str | None
    ) -> Task:
        model = domain.causes if causes is None else CausalModel.parse(causes)
        preference, needs_cause = (
            Preference((Clause("avoid", self.name),)),
            LEARNERS[method.name].needs_cause,
        )
        request = Request(preference, model, known, False, True, needs_cause, needs_truth=False)
        _, stored, chains, _ = plan_curriculum(request, domain, None, self._offered)
        if not chains:
            raise PrescaError(f"{self.name} cannot be both the concept to learn and the known one.")
        acquisition = Acquisition(domain, choose_backend(domain), model, preference, method, False)
        chain, groundings = chains[0], groundings_of(tuple(stored), stored)
        if known or needs_cause:
            acquisition.check_met(chain, groundings)
        elif not acquisition.is_met(chain, groundings):
            chain = chain[:1]
        self._borrowed += stored.values()
        earlier = self._latest(lambda c: c.classifier.kind != REGION and domain.could_show(c))
        return acquisition.task(chain, groundings, earlier.examples if earlier else None)


def offered_to(workdir: Path | None, vocabulary: Vocabulary | None) -> Vocabulary | None:
    """Once begun, a run keeps to the concepts that it borrowed then, whatever is stored later."""
    has_begun = workdir and (workdir / "answers.jsonl").exists()
    return Vocabulary(workdir / "borrowed") if workdir and has_begun else vocabulary


def learn(name: str, source: Any, teacher: Any = None, **options: Any) -> Concept:
    """Learns the concept `name` from `source`, and returns it. The `options` are a `Session`'s,
    such as `max_questions` and `seed`.

    `teacher` is a function of a `Question`, or an object with `label` and `box`. Left out, the
    source's own truth answers. If the teacher raises, gives no proper answer or is interrupted, the
    error has a `session` with all the answers so far: go on with its `answer_with(teacher)`.
    """
    teacher = None if teacher is None else as_teacher(teacher)
    options.setdefault("shows_sheets", teacher is None)
    session = Session(name, source, **options)
    with keeping_answers(session):
        session.answer_with(teacher or session.simulated_teacher())
    with session:
        return session.concept


@contextlib.contextmanager
def keeping_answers(session: LearningSession) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if session.log:
            error.session = session  # type: ignore[attr-defined]
            error.add_note("The answers so far are in this error's `session`.")
        raise
