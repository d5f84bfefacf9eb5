"""Python: the scanner finds the imports in a file, and the resolver finds the files that they lead to."""
