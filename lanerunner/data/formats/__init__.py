"""From bytes to values, a file for each format, and from values to canonical JSON."""
