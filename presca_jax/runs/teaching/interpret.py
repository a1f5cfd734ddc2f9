"""`presca interpret`, and `teach --say`: a preference in plain English, read as a formal one."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.preferences.english import meaning
from presca_jax.preferences.english.reading import Reading, read_preference
from presca_jax.preferences.english.restatement import restate
from presca_jax.runs.config import Config
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.workdir import Job, Result


class InterpretConfig(Config, frozen=True, kw_only=True):
    say: str
    env: str = "minecraft"
    vocabulary: str | None = None
    language_model: str | None = None


def known_names(setup: Setup) -> set[str]:
    folder = setup.config.vocabulary
    return {*setup.names, *(Vocabulary(folder).names() if folder else ())}


def read(sentence: str, known: Iterable[str], model: str | None) -> Reading:
    """With no `model` named, the default one is used where the `language` extra is installed."""
    if model and model.lower() != "none" and not meaning.is_installed():
        raise PrescaError(
            'This needs the language extra. In the repository: pip install ".[language]"'
        )
    if not meaning.is_installed() or (model or "").lower() == "none":
        return read_preference(sentence, known)
    # The model is fetched only once a phrase needs it.
    return read_preference(
        sentence, known, lambda *asked: meaning.similarity(model or meaning.DEFAULT)(*asked)
    )


def described(sentence: str, reading: Reading, known: set[str]) -> Result:
    preference = reading.preference
    return {
        "said": sentence,
        "prefer": preference and str(preference),
        "restatement": preference and restate(preference),
        "question": reading.question,
        "new_concepts": [n for n in preference.concepts if n not in known] if preference else [],
    }


def with_sentence_read(config: TeachConfig) -> TeachConfig:
    """A sentence that it must ask about starts nothing."""
    assert config.say is not None
    preference, question, _ = read(config.say, known_names(Setup(config)), config.language_model)
    if preference is None:
        raise PrescaError(f"You said: “{config.say[:200]}”. {question}")
    return replace(config, prefer=str(preference), say=None)


def interpret(config: InterpretConfig, workdir: Path) -> Result:
    known = known_names(Setup(TeachConfig(env=config.env, vocabulary=config.vocabulary)))
    return described(config.say, read(config.say, known, config.language_model), known)


def summarise(result: Result) -> str:
    if result["prefer"] is None:
        return result["question"]
    new = [f"New, so it would be taught: {name}" for name in result["new_concepts"]]
    return "\n".join([result["restatement"], f'--prefer="{result["prefer"]}"', *new])


JOB = Job("interpret", InterpretConfig, interpret, summarise, is_repeated=True)
