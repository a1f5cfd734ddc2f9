import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from presca_jax import PrescaError
from presca_jax.concepts.causes import CausalModel


def test_links_read_the_same_however_they_are_typed():
    typed = CausalModel.parse("A thing --> b -> D  # a note\r\n\nc => d;")
    assert str(typed) == "a_thing -> b; b | c -> d"


def test_a_cause_is_certain_where_it_has_no_rival():
    model = CausalModel.parse("a & b -> d; a & c -> d")
    assert str(model) == "a & (b | c) -> d" and CausalModel.parse(str(model)) == model
    assert (model.rivals("a", "d"), model.rivals("b", "d")) == ((), ("c",))
    assert ["d" in model.ruled_out_by(never) for never in ("a", "b", "bc")] == [True, False, True]


@pytest.mark.parametrize("text", ["a", "a ->", "a -> b | c", "a -> b, b -> c", "a & b | c -> d"])
def test_what_is_not_a_link_is_refused(text):
    with pytest.raises(PrescaError):
        CausalModel.parse(text)


@hypothesis.given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=14))
def test_the_chain_is_a_shortest_path_cycles_or_not(edges):
    model = CausalModel.parse(";".join(f"n{a} -> n{b}" for a, b in sorted(edges)))
    matrix = np.zeros((6, 6))
    for edge in edges:
        matrix[edge] = 1
    chain = model.chain("n0", {"n5"})
    assert (len(chain) - 1 if chain else np.inf) == shortest_path(matrix)[0, 5]
    assert CausalModel.parse(str(model)) == model
