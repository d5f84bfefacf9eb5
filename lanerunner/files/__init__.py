"""Files on disk: contents, globs, the variables in paths, atomic writes, caches and manifests."""
