"""Finds secrets and needles, and hides them."""
