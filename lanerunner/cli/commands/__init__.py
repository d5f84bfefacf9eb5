"""One module per command, each with `EXAMPLES`, `configure(parser)` and `execute(arguments)`."""
