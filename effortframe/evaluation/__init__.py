"""Honest evaluation: backtests, scores and comparisons."""
