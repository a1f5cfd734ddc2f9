"""A region, its zone and the points that were asked about, drawn on photographs."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool
from PIL import Image, ImageDraw
from scipy import ndimage

from presca_jax.concepts.photos.images import Picture

TINT, OPACITY = (255, 0, 212), 0.3


def tinted(mask: Bool[np.ndarray, "h w"]) -> Image.Image:
    """A layer that is clear off the region, and solid along its outline."""
    width_px = 1 + max(mask.shape) // 800
    outline = mask & ~ndimage.minimum_filter(mask, 2 * width_px + 1)
    layer = Image.new("RGBA", mask.shape[::-1], TINT)
    layer.putalpha(Image.fromarray(mask * np.uint8(255 * OPACITY) | outline * np.uint8(255)))
    return layer


def overlaid(
    picture: Picture, mask: Bool[np.ndarray, "h w"], zone: Sequence[float] | None = None
) -> Picture:
    image, layer = Image.fromarray(picture), tinted(mask)
    image.paste(layer, mask=layer)
    if zone is not None:
        top, left, bottom, right = np.multiply(zone, np.tile(np.subtract(mask.shape, 1), 2))
        width_px = 1 + max(mask.shape) // 400
        ImageDraw.Draw(image).rectangle((left, top, right, bottom), None, "yellow", width_px)
    return np.asarray(image)


def ringed(picture: Picture, place: Sequence[float]) -> Picture:
    """`place` is down and across, as shares of the sides."""
    image = Image.fromarray(picture)
    centre, pen = (place[1] * image.width, place[0] * image.height), ImageDraw.Draw(image)
    radius = max(6, max(image.size) // 30)
    pen.circle(centre, radius + 1, None, "black", 2 + radius // 3)
    pen.circle(centre, radius, None, "yellow", radius // 3)
    return np.asarray(image)
