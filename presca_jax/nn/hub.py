"""Pretrained models from the Hugging Face hub, each at one commit."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from presca_jax.errors import PrescaError

REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
}
"""The commits with which the models that the docs name were tested."""


class Download(NamedTuple):
    name: str
    """Gives the same files again, whatever the hub's `main` becomes."""
    paths: list[Path]


def download(name: str, files: Sequence[str], *, flag: str) -> Download:
    """`name` is OWNER/MODEL or OWNER/MODEL@REVISION. The hub's cache spares the network.

    `flag` is the one that takes a folder in its place, for the message.
    """
    import huggingface_hub as hub

    model, _, revision = name.partition("@")
    revision, paths = revision or REVISIONS.get(model, "main"), []
    try:
        for file in files:
            stored = hub.try_to_load_from_cache(model, file, revision=revision)
            if not isinstance(stored, str):
                stored = hub.hf_hub_download(model, file, revision=revision)
            paths.append(Path(stored))
            revision = paths[-1].parents[file.count("/")].name  # the cache's snapshots/COMMIT/
    except Exception as error:  # the hub and its HTTP client share no narrower base class
        raise PrescaError(
            f"Cannot get {name} from the Hugging Face hub ({type(error).__name__}). On a machine "
            f"with a network, run `hf download {model} {' '.join(files)} --revision {revision} "
            f"--local-dir {flag}`. Bring that folder here, and pass --{flag}={flag}."
        ) from error
    return Download(model if REVISIONS.get(model) == revision else f"{model}@{revision}", paths)
