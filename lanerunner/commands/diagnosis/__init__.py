"""Finding causes: audit, bisect, and races against another commit."""
