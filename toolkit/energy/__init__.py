"""Meters, the power model, and energy-delay products."""
