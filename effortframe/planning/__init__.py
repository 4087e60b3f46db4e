"""From estimates to plans: what the work totals, when it will be done, and how long each project takes."""
