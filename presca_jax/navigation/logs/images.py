"""ROS's Image and CompressedImage as arrays, in each encoding that sensor_msgs names."""

import re
from typing import Any

import cv2
import numpy as np

from presca_jax.errors import PrescaError

_PACKED = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGRBG2RGB),
}
"""The channels of each, and OpenCV's way to RGB. Each comes with 8 or 16 bits."""
_YUV_422 = dict.fromkeys(("uyvy", "yuv422"), cv2.COLOR_YUV2RGB_UYVY)
_YUV_422 |= dict.fromkeys(("yuyv", "yuv422_yuy2"), cv2.COLOR_YUV2RGB_YUY2)
_YUV_420 = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
_UNNAMED = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8"}
"""As OpenCV orders them."""
_DEPTHS = {"16uc1": ("u2", 1e-3), "mono16": ("u2", 1e-3), "32fc1": ("f4", 1.0)}
"""The type of each, and the metres in its unit, by REP 118."""


def frame_of(message: Any) -> np.ndarray:
    """uint8 RGB."""
    try:
        return _raw(message) if hasattr(message, "encoding") else _compressed(message)
    except (ValueError, cv2.error) as error:
        raise PrescaError(f"An image cannot be read: {str(error).strip()}.") from error


def depth_of(message: Any) -> np.ndarray:
    """In metres."""
    if message.encoding.lower() not in _DEPTHS:
        raise PrescaError(f"A depth image must be 16UC1 or 32FC1, not {message.encoding}.")
    kind, unit_m = _DEPTHS[message.encoding.lower()]
    try:
        return _pixels(message, kind, 1)[..., 0] * np.float32(unit_m)
    except ValueError as error:
        raise PrescaError(f"A depth image cannot be read: {error}.") from error


def _pixels(message: Any, kind: str, channels: int, rows: int | None = None) -> np.ndarray:
    """Without the padding of each row."""
    stored = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    lines = np.frombuffer(message.data, np.uint8).reshape(rows or message.height, message.step)
    used = np.ascontiguousarray(lines[:, : message.width * channels * stored.itemsize])
    return used.view(stored).reshape(len(lines), message.width, channels).astype(kind, copy=False)


def _raw(message: Any) -> np.ndarray:
    encoding = _UNNAMED.get(message.encoding.lower(), message.encoding.lower())
    if encoding in _YUV_422:
        return cv2.cvtColor(_pixels(message, "u1", 2), _YUV_422[encoding])
    if encoding in _YUV_420:  # drivers differ on whether `height` counts the colour's rows
        return cv2.cvtColor(_pixels(message, "u1", 1, -1), _YUV_420[encoding])
    if encoding == "nv24":
        light, colour = np.split(np.frombuffer(message.data, np.uint8), [len(message.data) // 3])
        planes = light.reshape(message.height, -1, 1), colour.reshape(message.height, -1, 2)
        yuv = np.dstack([each[:, : message.width] for each in planes])
        # OpenCV has the video range only for 4:2:2, so each pixel is made a pair.
        return cv2.cvtColor(yuv[..., [0, 1, 0, 2]].reshape(len(yuv), -1, 2), _YUV_422["yuyv"])[
            :, ::2
        ]
    if not (found := re.fullmatch(r"([a-z_]+)(8|16)", encoding)) or found[1] not in _PACKED:
        raise PrescaError(f"Images must be in a colour or mono encoding, not {message.encoding}.")
    return _as_rgb(_pixels(message, f"u{int(found[2]) // 8}", _PACKED[found[1]][0]), found[1])


def _compressed(message: Any) -> np.ndarray:
    """Its format reads like `bayer_rggb8; jpeg compressed mono8`: the camera's, then the file's."""
    content = np.frombuffer(message.data, np.uint8)
    pixels = cv2.imdecode(
        content, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    )
    if pixels is None:
        raise ValueError(f"it is no whole JPEG or PNG, in the format {message.format!r}")
    if pixels.ndim == 2:
        mosaic = re.match(r"bayer_(rggb|bggr|gbrg|grbg)", message.format)
        return _as_rgb(pixels, mosaic[0] if mosaic else "mono")
    return _as_rgb(pixels, "rgb" if "compressed rgb" in message.format else "bgr")


def _as_rgb(pixels: np.ndarray, layout: str) -> np.ndarray:
    _, conversion = _PACKED[layout]
    rgb: Any = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    return rgb if rgb.dtype == np.uint8 else (rgb >> 8).astype(np.uint8)
