"""What a check sees of a document: JSONPaths, select, strip and redact."""
