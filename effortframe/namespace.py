"""The `df.effort` namespace."""
