import types

import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from presca_jax.concepts.learners.photos import audit, pixels
from presca_jax.concepts.learners.photos import posterior as gp
from presca_jax.concepts.learners.photos.classifier import Head
from presca_jax.concepts.learners.photos.embedding import Embedding
from presca_jax.concepts.learners.photos.pool import Pool
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.images import UnreadableFrameError
from tests.support import scenes


def units(seed, count, spread=1.0):
    points = np.eye(8)[0] + spread * np.random.default_rng(seed).normal(size=(count, 8))
    return np.float32(points / np.linalg.norm(points, axis=1, keepdims=True))


def points_of(seed, count, spread=1.0):
    colours = spread * np.random.default_rng(seed).normal(size=(count, 3))
    return np.float32(np.column_stack([units(seed, count, spread), colours, np.ones(count)]))


def test_expectation_propagation_is_near_the_exact_posterior():
    points, said = points_of(0, 12), np.array([1, 0, 1, 1, 0, 0], bool)
    fitted = gp.fit_posterior(gp.Evidence(points[:6], said, np.zeros(6, bool)))
    prior = np.full(12, gp.PRIOR_MEAN), gp.kernel(np.float64(points), np.float64(points))
    drawn = np.random.default_rng(0).multivariate_normal(*prior, 400_000)
    weights = (gp.SLIP + (1 - 2 * gp.SLIP) * ndtr((2.0 * said - 1) * drawn[:, :6])).prod(axis=1)
    mean = np.average(drawn, 0, weights)
    variance = np.average((drawn - mean) ** 2, 0, weights)
    np.testing.assert_allclose(fitted.mean(points), mean, atol=0.15)
    np.testing.assert_allclose(fitted.variance(points), variance, rtol=0.1)


@given(st.integers(0, 1000), st.booleans())
def test_the_mask_follows_a_correction_against_many_answers(seed, label):
    points, is_correction = points_of(seed, 21, 0.1), np.arange(21) == 0
    fitted = gp.fit_posterior(gp.Evidence(points, is_correction == label, is_correction))
    assert (fitted.mean(points[:1])[0] > gp.EDGE) == label


def test_one_wrong_answer_among_look_alikes_is_overruled():
    points = points_of(0, 8, 0.05)
    fitted = gp.fit_posterior(gp.Evidence(points, np.arange(8) > 0, np.zeros(8, bool)))
    assert (fitted.mean(points) > gp.EDGE).all()


def test_a_mask_follows_an_edge_that_cuts_through_patches():
    frame, classes = scenes.scene(3, 112, 168)
    truth = classes == scenes.GRASS
    coarse = np.float32(truth.reshape(8, 14, 12, 14).mean(axis=(1, 3)) > 0.5)
    surface = pixels.surface_of(np.stack([coarse, 1 - coarse], -1), frame, np.eye(3))
    points = jax.device_get(surface).all_points()
    found, plain = (
        np.asarray(jax.image.resize(each, truth.shape, "linear")) > 0.5
        for each in (points[..., 0] - points[..., 1] + 0.5, coarse)
    )
    assert (found != truth).sum() < 0.5 * (plain != truth).sum()
    np.testing.assert_allclose(jax.jit(pixels.Surface.all_points)(surface), points, atol=1e-4)
    np.testing.assert_allclose(
        surface.points(np.array([[[20, 31]]]))[0, 0], points[20, 31], atol=1e-4
    )


@given(st.integers(0, 1000), st.tuples(*[st.integers(0, 19)] * 4))
def test_a_zone_is_covered_as_a_finer_picture_says(seed, corners):
    (top, bottom), (left, right) = sorted(corners[:2]), sorted(corners[2:])
    mask = np.random.default_rng(seed).random((5, 10)) < 0.5
    zone = Zone.of(np.array([top, left, bottom + 1, right + 1]) / 20, 1.0)
    finer = mask.repeat(4, 0).repeat(2, 1)[top : bottom + 1, left : right + 1]
    assert abs(zone.covered(mask) - finer.mean()) < 1e-5 and zone.is_met(mask) == finer.all()


def test_misses_in_the_audit_outweigh_a_sharp_mask():
    signs, passed, missed = audit.Signs(0.9, 0.95, 0.3, np.ones(30, bool)), [True] * 6, [False] * 6
    assert audit.judge(signs, passed)[1] > 0.99 > 0.3 > audit.judge(signs, missed)[1]
    assert audit.judge(signs._replace(sharpness=0.3, certainty=0.6), passed)[1] < 0.9
    contradicted = signs._replace(is_followed=np.arange(30) % 2 == 0)
    assert audit.judge(contradicted, [*passed[:4], *missed[4:]])[1] < 0.5
    assert "No mask fits 15" in audit.advice(contradicted, 0.3)
    assert "only 1.0%" in audit.advice(signs._replace(share=0.01), 0.3)
    assert "20 more" in audit.advice(signs, 0.6)


EMBEDDING = Embedding(
    np.zeros(8, np.float32),
    np.eye(8, dtype=np.float32),
    units(0, 4),
    units(1, 4),
    np.ones(2),
    np.eye(3),
)
TOKENS = units(2, 12).reshape(3, 4, 8)


class WithAndWithoutJitTest(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_a_zone_is_met_by_its_share(self):
        mask = np.array([[1, 1, 1, 1], [0, 1, 0, 0]], bool)
        is_met = self.variant(Zone.is_met)
        assert is_met(Zone.of((0.5, 0, 1, 0.5), 0.5), mask)
        assert not is_met(Zone.of((0.5, 0, 1, 1), 0.5), mask)


def test_other_answers_reuse_the_compiled_head():
    chex.clear_trace_counter()
    compiled, image = jax.jit(chex.assert_max_traces(Head.__call__, n=1)), np.zeros((42, 56, 3))
    no, yes = (
        compiled(Head(EMBEDDING, points_of(3, 5), np.full(5, weight, np.float32)), TOKENS, image)
        for weight in (-1, 1)
    )
    assert no.max() < 0.5 < yes.min()


def test_a_frame_that_fails_in_the_background_is_named_where_it_is_waited_for():
    def read(number):
        if number == 3:
            raise UnreadableFrameError("frame 3")
        return (42, 56), np.zeros((42, 56, 3)), TOKENS

    photos = types.SimpleNamespace(sources=list("abcdef"), read=read)
    features = types.SimpleNamespace(map=lambda _, pictures: (each for each in pictures))
    with Pool(photos, range(6), features).reading(1, EMBEDDING) as pool:
        assert pool.pixels(3).frame.max() == 2
        for count in (4, 6):
            with pytest.raises(UnreadableFrameError, match="frame 3"):
                pool.wait_for(count)
