"""The release number; caches are keyed by it."""

__version__ = "0.3.0"
