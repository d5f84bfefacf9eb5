"""`init`: writes a new lane."""
