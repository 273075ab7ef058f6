"""Optuna samplers, and the `Tuner` in front of them."""
