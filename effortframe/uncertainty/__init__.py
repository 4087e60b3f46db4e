"""From a model's past errors to the distribution of each new outcome."""
