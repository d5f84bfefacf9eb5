"""Lanes on other machines: shards, clusters and kits."""
