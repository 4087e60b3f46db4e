"""A model fitted to a history, and the verbs that ask it about new projects."""
