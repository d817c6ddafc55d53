"""Kriging: kernels, Eqs. 5 to 8, estimation, and bounds as observations."""
