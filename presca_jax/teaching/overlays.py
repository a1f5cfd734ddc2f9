"""A region, its zone and the points that were asked about, drawn on photographs."""

from collections.abc import Sequence

import cv2
import numpy as np
from jaxtyping import Bool
from PIL import Image, ImageDraw

from presca_jax.concepts.photos.images import Picture

TINT, OPACITY = (255, 0, 212), 0.3


def tinted(mask: Bool[np.ndarray, "h w"]) -> Image.Image:
    """A layer that is clear off the region, and solid along its outline."""
    layer = Image.new("RGBA", mask.shape[::-1], TINT)
    layer.putalpha(Image.fromarray(mask * np.uint8(255 * OPACITY) | _outline(mask) * np.uint8(255)))
    return layer


def overlaid(
    picture: Picture, mask: Bool[np.ndarray, "h w"], zone: Sequence[float] | None = None
) -> Picture:
    shown, on = np.array(picture), np.ascontiguousarray(mask).view(np.uint8)
    for opacity, where in ((OPACITY, on), (1, _outline(mask))):
        blend = np.column_stack([(1 - opacity) * np.eye(3), np.multiply(opacity, TINT)])
        cv2.copyTo(cv2.transform(shown, blend), where, shown)
    if zone is not None:
        top, left, bottom, right = np.multiply(zone, np.tile(np.subtract(mask.shape, 1), 2))
        corners = (round(left), round(top)), (round(right), round(bottom))
        cv2.rectangle(shown, *corners, (255, 255, 0), 1 + max(mask.shape) // 400)
    return shown


def _outline(mask: Bool[np.ndarray, "h w"]) -> np.ndarray:
    on, side = np.ascontiguousarray(mask).view(np.uint8), 3 + max(mask.shape) // 800 * 2
    return on - cv2.erode(on, np.ones((side, side), np.uint8))


def ringed(picture: Picture, place: Sequence[float]) -> Picture:
    """`place` is down and across, as shares of the sides."""
    image = Image.fromarray(picture)
    centre, pen = (place[1] * image.width, place[0] * image.height), ImageDraw.Draw(image)
    radius = max(6, max(image.size) // 30)
    pen.circle(centre, radius + 1, None, "black", 2 + radius // 3)
    pen.circle(centre, radius, None, "yellow", radius // 3)
    return np.asarray(image)
