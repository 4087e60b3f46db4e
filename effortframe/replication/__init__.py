"""The two papers' experiments, run again beside their published figures."""
