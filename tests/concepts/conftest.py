import pytest

from presca_jax.runs.teaching.config import TeachConfig
from tests.support.answers import Learning


@pytest.fixture
def open_acquisition():
    return lambda **settings: Learning(TeachConfig(**settings))
