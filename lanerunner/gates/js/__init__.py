"""JavaScript and TypeScript: the scanner finds the imports in a file, and the resolver the files they lead to."""
