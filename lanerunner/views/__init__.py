"""From bytes to what a check sees: decode, select, strip, canonical bytes and structural diffs."""
