"""A+ Tuning: who runs with whom, and with which settings, for the lowest energy-delay product."""
