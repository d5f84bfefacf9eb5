"""The command line: the only layer that prints or exits.

Each command has a module NAME_command.py, with `EXAMPLES`, `configure(parser)` and `execute(arguments)`.
"""
