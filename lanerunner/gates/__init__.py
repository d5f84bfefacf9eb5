"""From source files to an import graph, and the rules held against it. `gate.check_gate` is the way in."""
