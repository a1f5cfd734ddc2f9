import itertools

import pytest

from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup


@pytest.fixture
def open_acquisition(tmp_path):
    numbers = itertools.count()

    def opened(**settings):
        config = TeachConfig(**settings)
        folder = tmp_path / str(next(numbers))
        return Setup(config).acquisition(Preference.parse(config.prefer), folder)

    return opened
