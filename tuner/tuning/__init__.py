"""The tuning procedure, the verdict and the run folder."""
