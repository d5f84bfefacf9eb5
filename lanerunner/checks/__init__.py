"""One file per check: its schema, its plan and its judge. `registry` lists them; `common` is what they share."""
