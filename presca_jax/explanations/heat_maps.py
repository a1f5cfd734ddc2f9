"""What an estimator was shown, and its attribution, as pictures that a person can read."""

import numpy as np
from PIL.ImageColor import getrgb
from scipy import ndimage

from presca_jax.navigation.drawing.colours import FRONTIER, INK, UNSEEN, as_seen
from presca_jax.navigation.planning import map_view
from presca_jax.navigation.planning.estimator import EstimatorConfig, Inputs

RAISES, LOWERS = "#1F3A93", "#E69F00"
_ZOOM = 6


def _rgb(colour: str) -> np.ndarray:
    return np.divide(getrgb(colour), 255)


def view_and_heat(
    config: EstimatorConfig, view: Inputs, pixels: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Both are RGB in [0, 1]. Views of the map are turned back to lie as the map does."""
    image = np.asarray(view.image)
    if pixels is None:
        return view_and_heat(config, view, np.zeros(image.shape[:2]))[0], None
    if config.has_camera:
        smooth = ndimage.gaussian_filter(pixels, len(pixels) / 20, mode=("nearest", "wrap"))
        heat = _over(0.62 + 0.55 * image.mean(axis=2, keepdims=True), smooth)
        return as_seen(image).clip(0, 1), as_seen(heat)
    unseen, context = _rgb(UNSEEN), np.asarray(view.context)
    colours = unseen + image @ (np.array([_rgb("white"), _rgb(INK)]) - unseen)
    pale = 0.45 + 0.55 * colours.mean(axis=2, keepdims=True)
    degrees = float(np.degrees(context[map_view.ANGLE]))
    return _upright(colours, degrees), _upright(_over(pale, pixels), degrees)


def _over(pale: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Each view has its own scale."""
    strength = np.clip(np.abs(pixels) / max(np.quantile(np.abs(pixels), 0.995), 1e-12), 0, 1)
    colour = np.where(pixels[..., None] > 0, _rgb(RAISES), _rgb(LOWERS))
    return np.clip(pale + strength[..., None] ** 0.7 * (colour - pale), 0, 1)


def _upright(picture: np.ndarray, degrees: float) -> np.ndarray:
    """The near view and the far one, each with a dot on the subgoal."""
    views = []
    for view in np.split(picture, len(map_view.PIXEL_CELLS), axis=1):
        large = view.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)
        large = ndimage.rotate(large, degrees, reshape=False, order=0, cval=1.0)
        large[np.hypot(*np.indices(large.shape[:2]) - len(large) / 2) < 4] = _rgb(FRONTIER)
        views.append(np.pad(large, ((2, 2), (2, 2), (0, 0)), constant_values=1.0))
    return np.concatenate(views, axis=1).clip(0, 1)
