"""git, and scratch trees made from a project."""
