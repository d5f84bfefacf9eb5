"""`verify` and `diff`: what a tag would hold, and what changed since the last."""
