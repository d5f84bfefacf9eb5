"""Measures runs, estimates their time on the reference machine, and races them against other commits."""
