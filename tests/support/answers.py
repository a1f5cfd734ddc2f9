"""Answers for tests: a whole learning in a config's domain, and lines written into a log."""

from presca_jax.concepts.queries.answer_log import ANSWERS, AnswerLog
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching.setup import Setup
from presca_jax.storage import journal


class Learning:
    def __init__(self, config):
        self.domain, self.log = Setup(config), AnswerLog()

    def learn(self, chain, groundings):
        acquisition = self.domain.acquisition(Preference.parse(self.domain.config.prefer))
        self.domain.respondent()(session := acquisition.session([chain], groundings, self.log))
        return session.conclude()[0]


def append(folder, entry):
    line = {"answered_at": "2026-01-01T00:00:00+00:00", "learner_s": 0, "response_s": 0} | entry
    line.pop("undone", None)
    journal.append(folder / "answers.jsonl", ANSWERS, line | {"number": len(AnswerLog(folder))})
