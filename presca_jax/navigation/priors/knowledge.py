"""All that a robot knows of a building beforehand, and the `Prior` that it makes of that."""

import dataclasses
from collections.abc import Sequence

import cv2
import numpy as np

from presca_jax.navigation.maps.affine import moved, shift, warped
from presca_jax.navigation.planning.prior import WHOLE, Prior, Weights, prior_shape, unused_prior
from presca_jax.navigation.planning.windows import Window, known_box
from presca_jax.navigation.priors.alignment import Alignment, align
from presca_jax.navigation.priors.known_map import KnownMap, Sighting, Source

BUILDINGS_KEPT = 8
_AROUND = 10  # cells of 0.2 m
_FAR_OFF_M = 1.5


@dataclasses.dataclass(frozen=True, eq=False)
class Knowledge:
    """Known maps, each with how it has fitted on this trip. Where two overlap, the later counts."""

    maps: tuple[KnownMap, ...] = ()
    fits: tuple[Alignment, ...] = ()
    weights: Weights = Weights()  # noqa: RUF009

    @classmethod
    def of(cls, maps: Sequence[KnownMap]) -> "Knowledge":
        """At the start of a trip. Experience may be of another building, so it must earn trust."""
        maps = sorted(maps, key=lambda each: each.source == "experience")
        trusted = (each.source == "plan" and not each.is_blank for each in maps)
        return cls(tuple(maps), tuple(Alignment(trust=float(each)) for each in trusted))

    def after(self, seen: Sighting) -> "Knowledge":
        fits = (align(known, seen, fit) for known, fit in zip(self.maps, self.fits, strict=True))
        return dataclasses.replace(self, fits=tuple(fits))

    def without(self, *sources: str) -> "Knowledge":
        kept = [n for n, each in enumerate(self.maps) if each.source not in sources]
        maps, fits = tuple(self.maps[n] for n in kept), tuple(self.fits[n] for n in kept)
        return Knowledge(maps, fits, self.weights)

    def trusted(self, source: Source | None = None) -> list[tuple[KnownMap, Alignment]]:
        pairs = zip(self.maps, self.fits, strict=True)
        return [
            (known, fit) for known, fit in pairs if fit.trust and source in (None, known.source)
        ]

    @property
    def plan_trust(self) -> float:
        return sum(fit.trust for _, fit in self.trusted("plan"))

    def in_use(self, source: Source | None = None) -> list[tuple[KnownMap, Alignment]]:
        return [(known, fit) for known, fit in self.trusted(source) if fit.adds]

    def with_trip(self, seen: Sighting) -> tuple["Knowledge", np.ndarray]:
        """For the next trip. This one joins the experience that it bore out, or begins another,
        which is then the last map. The matrix takes the trip's x and y to that map's.
        """
        unfitted = tuple(fit._replace(fitted_at=0, searched_at=0) for fit in self.fits)
        pairs = Knowledge(self.maps, unfitted).after(seen).trusted("experience")
        known, fit = max(pairs, key=lambda pair: pair[1].trust, default=(None, Alignment()))
        if known is None:
            new, to_known = KnownMap.of_trip(seen), np.eye(3)
        else:
            new = known.with_trip(seen, fit.to_known(known, seen.to_metres))
            to_known = known.to_metres @ fit.to_known(known, np.eye(3))
        others = (each for each in self.without("plan").maps if each is not known)
        largest = sorted(others, key=lambda each: each.free_cells)[1 - BUILDINGS_KEPT :]
        plan = Knowledge(self.maps, unfitted).without("experience")
        experience = Knowledge.of([*largest, new])
        maps, fits = plan.maps + experience.maps, plan.fits + experience.fits
        return Knowledge(maps, fits, self.weights), to_known

    def prior(self, seen: Sighting, window: Window, goal: np.ndarray) -> Prior:
        """For a decision in this window of the grid that `seen` is on."""
        if not (trusted := self.in_use()):
            return unused_prior(window.shape)
        halved = seen.to_metres @ shift(window.corner + 0.5, 2)
        needed = (np.array(known_box(seen.wall | seen.free, goal)) - window.corner) // 2
        needed = needed.clip(0, np.array(window.shape) // 2 - 1)
        extents = (moved(np.linalg.inv(f.to_known(k, halved)), k.corners) for k, f in trusted)
        spans, shape = np.vstack([needed, *extents]), np.array(prior_shape(window.shape))
        box = np.array([spans.min(axis=0) - _AROUND, spans.max(axis=0) + _AROUND]).astype(int)
        # As much of the box as fits, around what has been seen.
        around = np.clip(
            needed.sum(axis=0) // 2 - shape // 2, *np.sort([box[0], box[1] - shape + 1], axis=0)
        )
        corner = around.clip(needed[1] - shape + 1, needed[0])
        box = (box - corner).clip(0, shape - 1).astype(np.int32)

        to_metres, sides = halved @ shift(corner + box[0]), box[1] - box[0] + 1
        total = None
        for known, fit in trusted:
            layer = warped(
                known.expected, shift((0.5, 0.5)) @ fit.to_known(known, to_metres), sides
            )
            if fit.trust < 1 or fit.local.min() < 1:
                to_blocks = np.linalg.inv(fit.local_to_metres) @ to_metres
                doubt = warped((WHOLE * (1 - fit.local)).astype(np.uint8), to_blocks, sides)
                layer = cv2.multiply(layer, cv2.merge([~doubt] * 2), scale=fit.trust / WHOLE)
            if total is not None:
                rest = cv2.multiply(total, cv2.merge([~layer[..., 1]] * 2), scale=1 / WHOLE)
                layer = cv2.add(layer, rest)
            total = layer
        assert total is not None
        weights = self.weights._replace(forgives_best=not self.in_use("experience"))
        grids = np.zeros((2, *shape), np.uint8)
        grids[:, *map(slice, box[0], box[1] + 1)] = cv2.split(total)
        return Prior(grids[0], grids[1], corner.astype(np.int32), box, weights)

    def notes(self) -> list[str]:
        """What a person should know about their plan."""
        plans = [
            (k, fit) for k, fit in zip(self.maps, self.fits, strict=True) if k.source == "plan"
        ]
        return [note for known, fit in plans if (note := _note(known, fit))]


def _note(plan: KnownMap, fit: Alignment) -> str:
    if plan.is_blank:
        return "It ignores the plan, which shows no wall beside free space."
    if not fit.trust:
        return (
            f"It ignores the plan, which does not fit: it shows {fit.shown:.0%} of the walls that "
            f"were seen, and {1 - fit.confirmed:.0%} of its own are missing. Check that it is of "
            "this building, and its resolution and origin."
        )
    if fit.offset_m >= _FAR_OFF_M:
        return f"The plan lies {fit.offset_m:.1f} m off here, which it allows for."
    return ""
