"""From files to results that people read: shared options, charts, and the HTML report."""
