"""The learner of `frugal.audit=false`: colour rules alone, and no audit.

Its questions must never change, since runs that were recorded with it are replayed through it.
"""
