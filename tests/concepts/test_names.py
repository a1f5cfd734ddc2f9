import unicodedata

import hypothesis
import hypothesis.strategies as st
import pytest

from presca_jax import PrescaError
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.names import canonical
from presca_jax.preferences.language import Preference


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("गीला फ़र्श", unicodedata.normalize("NFC", "गीला_फ़र्श")),
        ("புல்வெளி", "புல்வெளி"),
        ("พื้นเปียก", "พื้นเปียก"),
        ("İç", "iç"),
        ("cafe\N{COMBINING ACUTE ACCENT}", "café"),
    ],
)
def test_names_in_any_script(typed, name):
    assert canonical(typed) == name
    assert Preference.parse(f"avoid {typed}").concepts == (name,)
    assert str(CausalModel.parse(f"{typed} -> wet")) == f"{name} -> wet"


@hypothesis.given(st.text(max_size=12))
def test_a_name_is_its_own_spelling_and_safe_as_a_file_name(typed):
    try:
        name = canonical(typed)
    except PrescaError:
        hypothesis.reject()
    assert canonical(name) == name and not set(name) & set("./\\\0 ")
