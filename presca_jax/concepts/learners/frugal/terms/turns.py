"""How far a body has turned from its usual pose, all the way round.

The complex moment c_pq, the sum of z^p conj(z)^q over a body's pixels, turns p - q times as fast as
the body. So the turn is the angle at which these best match a template, which is fitted with no
label: the frames are turned onto it, and it is made their mean, a few times over.
"""

from typing import Any

import numpy as np
from jaxtyping import Float

ORDERS = 6
_POWERS = np.array([(2, 0), (2, 1), (3, 0), (3, 1), (4, 0), (3, 2), (4, 1), (5, 0)])
_DEGREES = np.arange(-180, 180, dtype=np.float32)
_TURNED = np.exp(1j * np.radians(_DEGREES)[:, None] * -np.diff(_POWERS).T)
"""What each angle multiplies each complex moment by."""
_FITTED_FRAMES, _ROUNDS = 500, 8

Template = Float[Any, "2 powers"]
"""The real and imaginary parts of its complex moments, each divided by the variance about it."""
NO_TEMPLATE = np.zeros((2, len(_POWERS)), np.float32)


def _expanded(p: int, q: int) -> np.ndarray:
    """The coefficients of z^p conj(z)^q, by the powers of y and of x."""
    terms = np.zeros((ORDERS, ORDERS), complex)
    terms[0, 0] = 1
    for sign in [1] * p + [-1] * q:
        terms = np.roll(terms, 1, axis=1) + sign * 1j * np.roll(terms, 1, axis=0)
    return terms.ravel()


_COMPLEX = np.stack([_expanded(*powers) for powers in _POWERS], axis=1).astype(np.complex64)


def turn_of(library: Any, moments: Float[Any, "*batch 6 6"], template: Template) -> Any:
    """Clockwise, in whole degrees."""
    return library.asarray(_DEGREES)[_best_match(_complex(library, moments), template)]


def fit_template(moments: Float[np.ndarray, "frames 6 6"]) -> Template:
    """The usual pose is the one nearest to the commonest that is level or upright, by its mirror
    symmetry, so that a limit on the size of a turn is the same both ways."""
    found = _complex(np, moments[:: 1 + len(moments) // _FITTED_FRAMES])
    if not len(found):
        return NO_TEMPLATE
    turned = found
    for _ in range(_ROUNDS):
        mean = turned.mean(axis=0)
        weighted = mean / (turned.var(axis=0) + 1e-3 * np.abs(mean) ** 2 + 1e-9)
        angles = _best_match(found, np.stack([weighted.real, weighted.imag]))
        turned = found * _TURNED[angles].conj()
    usual = np.degrees(np.angle(np.exp(1j * np.radians(_DEGREES[angles])).mean()))
    near = _TURNED[np.cos(np.radians(_DEGREES - usual)) > np.cos(np.pi / 4)]
    mirrored = mean * weighted * near**2
    across, down = (mirrored * sign ** _POWERS.sum(axis=1) for sign in (1, -1))
    weighted = weighted * near[np.maximum(across.real.sum(1), down.real.sum(1)).argmax()]
    return np.stack([weighted.real, weighted.imag]).astype(np.float32)


def _complex(library: Any, moments: Float[Any, "*batch 6 6"]) -> Any:
    flat = moments.reshape(*moments.shape[:-2], ORDERS**2)
    return (flat / library.maximum(flat[..., :1], 1)).astype(np.complex64) @ _COMPLEX


def _best_match(found: Any, template: Template) -> Any:
    cos, sin = (each.T.astype(np.float32) for each in (_TURNED.real, _TURNED.imag))
    real, imaginary = template[..., None]
    match = found.real @ (real * cos - imaginary * sin) + found.imag @ (
        real * sin + imaginary * cos
    )
    return match.argmax(axis=-1)
