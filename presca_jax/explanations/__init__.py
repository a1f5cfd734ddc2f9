"""Answers to "why not that way?" that are checked before they are shown, and corrections."""

from typing import TYPE_CHECKING

from presca_jax.lazy import on_first_use

if TYPE_CHECKING:
    from presca_jax.explanations.answer import Explanation, explain, explain_many, explain_minimally
    from presca_jax.explanations.grammar import Change
    from presca_jax.explanations.intervention import intervene
    from presca_jax.explanations.moments import situation_at, situations_at
    from presca_jax.explanations.question import pose_question

__all__ = [
    "Change",
    "Explanation",
    "explain",
    "explain_many",
    "explain_minimally",
    "intervene",
    "pose_question",
    "situation_at",
    "situations_at",
]

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        "explanations.answer": "Explanation explain explain_many explain_minimally",
        "explanations.grammar": "Change",
        "explanations.intervention": "intervene",
        "explanations.moments": "situation_at situations_at",
        "explanations.question": "pose_question",
    },
)
