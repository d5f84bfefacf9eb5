"""The command line: the only layer that prints or exits.

Each command has a module NAME_command.py, with `EXAMPLES`, `configure(parser)` and `execute(arguments)`.
"""

import gc

gc.set_threshold(200_000, 50, 50)  # before any import: loading and parsing make many objects, and little garbage
