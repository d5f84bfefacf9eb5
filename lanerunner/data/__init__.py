"""From bytes to values: formats, the views that checks have of them, and their diffs."""
