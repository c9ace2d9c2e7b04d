"""Fitting scorers, on training answers alone."""
