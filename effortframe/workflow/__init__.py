"""Settings, sources, and the run that the report and the command line share."""
