"""The ISBSG quality rules, over frames or tables."""
