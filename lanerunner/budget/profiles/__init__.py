"""Names the functions behind a slowdown, from one profiled run of each side of a race."""
