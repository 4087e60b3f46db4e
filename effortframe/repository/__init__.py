"""DuckDB storage, and the bridge that carries the verbs into SQL."""
