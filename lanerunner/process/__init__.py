"""The only layer that starts users' commands: spawn, capture, measure, stop."""
