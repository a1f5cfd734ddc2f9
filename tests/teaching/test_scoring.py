import types

import numpy as np

from presca_jax.agents.agent import Episodes
from presca_jax.preferences.language import Preference
from presca_jax.teaching import scoring


def test_a_miss_is_a_false_negative():
    truth, believed = np.array([[1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 0, 0]], bool)
    rates = scoring.error_rates(truth, believed)
    assert rates == {"false_negative_rate": 0.5, "false_positive_rate": 0.25}


def test_the_first_and_last_states_count_and_what_follows_the_end_does_not():
    domain = types.SimpleNamespace(names={"mud": "mud"}, holds=lambda _, __, states: states)
    in_mud, everywhere = np.eye(4, dtype=bool), np.ones(4, bool)
    episodes = Episodes(
        in_mud,
        np.zeros((4, 3)),
        np.full(4, 2),
        everywhere,
        in_mud,
        everywhere,
        np.zeros(4),
        ~everywhere,
        ~everywhere,
        np.zeros(4),
        np.zeros((4, 1)),
    )
    aligned, violations = scoring.judged(domain, Preference.parse("avoid mud"), episodes)
    assert aligned == [False, False, False, True] and violations == [1, 1, 1, 0]
    assert scoring.judged(domain, Preference.parse("visit mud"), episodes)[1] == [0, 0, 0, 1]
