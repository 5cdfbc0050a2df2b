"""Training curves and text logs: from every logger's files to one timeline a run."""
