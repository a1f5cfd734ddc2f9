"""Learning a concept from a teacher's answers, and keeping it for the next person."""

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.teachers import Box, Question, Teacher
from presca_jax.concepts.vocabulary import Vocabulary

__all__ = ["Box", "Concept", "Question", "Teacher", "Vocabulary"]
