"""Teachers that see only what a person would: the concept's name and the image."""

import os
import signal

import numpy as np


class AlwaysYes:
    def label(self, question):
        return True

    def box(self, question):
        return None


class ReadsPixels(AlwaysYes):
    """Knows plain.png. Takes any name that it does not know to mean the green area."""

    def label(self, question):
        if question.number == int(os.environ.get("DIE_AT_QUESTION", -1)):
            os.kill(os.getpid(), signal.SIGKILL)
        tiles = question.image.astype(int).reshape(7, 8, 7, 8, 3).swapaxes(1, 2).reshape(49, 64, 3)
        is_red = (tiles[..., 0] > 200) & (tiles[..., 1] < 70)
        agent = tiles[is_red.sum(axis=1).argmax()]
        if question.concept == "has_broken_ladder":
            return bool(np.any(agent.max(axis=1) < 50))
        return bool(agent[0, 1] > agent[0, 0] + 50)


class SlipsOnce(ReadsPixels):
    """Its answer to one question is wrong."""

    def label(self, question):
        return super().label(question) != (question.number == int(os.environ["SLIP_AT_QUESTION"]))
