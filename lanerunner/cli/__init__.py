"""The command line: the only layer that prints or exits. One file per command, imported when used."""
