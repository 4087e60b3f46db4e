"""A team's projects and estimates, stored in one DuckDB file."""
