import itertools

import pytest

from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching.classroom import Classroom
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.world import World


@pytest.fixture
def open_classroom(tmp_path):
    numbers = itertools.count()

    def opened(**settings):
        config = TeachConfig(**settings)
        folder = tmp_path / str(next(numbers))
        return Classroom(World(config), Preference.parse(config.prefer), folder, lambda: None)

    return opened
