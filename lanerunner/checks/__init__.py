"""A module or package for each check. `registry` lists them; `common` is what they share."""
