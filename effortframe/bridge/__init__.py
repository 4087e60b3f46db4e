"""Carries the verbs into SQL."""
