"""From Polars frames to checked arrays, and back."""
