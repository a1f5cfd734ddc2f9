"""A training step of each paper's network, at its size, beside the same layers in PyTorch.

`presca train` keeps freed memory. To give both libraries that, set MALLOC_MMAP_MAX_=0,
MALLOC_TRIM_THRESHOLD_=2147483647 and MALLOC_ARENA_MAX=1.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax

from launch.timing import race
from presca_jax.concepts.learners.paper.networks import ConceptNetwork
from presca_jax.navigation.estimators.panorama_network import PAPER_NETWORK, SubgoalNetwork
from presca_jax.navigation.planning.estimator import Inputs
from presca_jax.nn.update import TrainState, update

FRAMES, VIEWS, RATE = 16, 10, 1e-3  # ten views: a comparison's six, and A.2's four samples
BURST = 8
Step = Callable[[], Any]


def _ours(network: Any, inputs: Any) -> tuple[Step, int]:
    optimiser, key = optax.sgd(RATE), jax.random.key(0)
    start = jax.jit(lambda: TrainState.create(network.init(key, inputs, train=False), optimiser))
    learner, inputs = start(), jax.device_put(inputs)

    @functools.partial(jax.jit, donate_argnums=0)  # in place, as training and PyTorch do it
    def advance(learner: TrainState, inputs: Any) -> TrainState:
        def loss(variables: Any) -> Any:
            outputs, new = network.apply(variables, inputs, train=True, mutable="batch_stats")
            return (outputs**2).mean(), (new["batch_stats"], None)

        return update(learner, optimiser, loss)[0]

    def step() -> TrainState:
        nonlocal learner
        learner = advance(learner, inputs)
        return learner

    return step, sum(x.size for x in jax.tree.leaves(learner.params))


def _theirs(layers: Any, forward: Step) -> tuple[dict[str, Step], int]:
    """In each of its modes."""
    import torch

    layers.to(memory_format=torch.channels_last)
    optimiser = torch.optim.SGD(layers.parameters(), RATE)

    def step(forward: Step) -> None:
        optimiser.zero_grad()
        forward().square().mean().backward()
        optimiser.step()

    modes = {
        "PyTorch": forward,
        "compiled": torch.compile(forward),
        "in bfloat16": torch.autocast("cpu", torch.bfloat16)(forward),
    }
    steps: Any = {mode: functools.partial(step, each) for mode, each in modes.items()}
    return steps, sum(x.numel() for x in layers.parameters())


def _torch_classifier(frames: np.ndarray) -> tuple[dict[str, Step], int]:
    import torch
    from torch import nn

    blocks = [
        (nn.Conv2d(a, b, 3, padding=1, bias=False), nn.BatchNorm2d(b), nn.MaxPool2d(2), nn.ReLU())
        for a, b in itertools.pairwise((3, 16, 32, 64))
    ]
    head = (nn.Flatten(), nn.Linear(64 * 7 * 7, 256), nn.ReLU(), nn.Linear(256, 1))
    layers = nn.Sequential(*itertools.chain(*blocks), *head)
    images = torch.from_numpy(frames).permute(0, 3, 1, 2)  # channels last, its faster layout
    return _theirs(layers, lambda: layers(images))


def _torch_subgoals(panoramas: np.ndarray) -> tuple[dict[str, Step], int]:
    import torch
    from torch import nn

    def convolve(a: int, b: int, side: int = 3) -> tuple[Any, ...]:
        return nn.Conv2d(a, b, side, padding="same", bias=False), nn.BatchNorm2d(b), leak

    def blocks(*widths: int) -> Any:
        pairs = itertools.pairwise(widths)
        parts = ((*convolve(a, b), *convolve(b, b), nn.MaxPool2d(2)) for a, b in pairs)
        return nn.Sequential(*itertools.chain(*parts))

    def dense(a: int, b: int) -> tuple[Any, ...]:
        return nn.Linear(a, b, bias=False), nn.BatchNorm1d(b), leak

    leak = nn.LeakyReLU(0.1)
    head = (*convolve(32, 4, 1), nn.Flatten(), *dense(64, 32), *dense(32, 16), nn.Linear(16, 3))
    early, late = blocks(3, 16, 16), nn.Sequential(blocks(20, 32, 32, 32, 32), *head)
    images = torch.from_numpy(panoramas).permute(0, 3, 1, 2)
    positions = torch.ones(len(images), 32, 128, 4).permute(0, 3, 1, 2)
    layers = nn.ModuleList([early, late])
    return _theirs(layers, lambda: late(torch.cat([early(images), positions], dim=1)))


def _burst(step: Step) -> Step:
    """Steps in a row, as in training. A lone step would meet PyTorch's threads still spinning."""
    return lambda: [step() for _ in range(BURST)][-1]


def measure() -> list[dict[str, Any]]:
    random = np.random.default_rng(0)
    frames = random.random((FRAMES, 56, 56, 3), np.float32)
    panoramas = random.random((VIEWS, PAPER_NETWORK.height, PAPER_NETWORK.width, 3), np.float32)
    offsets: Any = random.random((2, VIEWS, 2), np.float32)
    views = Inputs(panoramas, *offsets, surroundings=np.zeros((VIEWS, 0, 0), np.uint8))  # type: ignore[misc,arg-type]
    pairs = {
        "Table 2's classifier": (_ours(ConceptNetwork(False), frames), _torch_classifier(frames)),
        "A.1's network": (_ours(SubgoalNetwork(PAPER_NETWORK), views), _torch_subgoals(panoramas)),
    }
    rows = []
    for name, ((ours, size), (theirs, their_size)) in pairs.items():
        assert size == their_size, "the two must have the same layers"
        steps = {"presca_jax": ours, **theirs}
        timings = race({who: _burst(step) for who, step in steps.items()}, rounds=4)
        rows.append(
            {"training step": name, "parameters": size}
            | {f"{who}, ms": round(1e3 * one.best_s / BURST, 1) for who, one in timings.items()}
        )
    return rows
