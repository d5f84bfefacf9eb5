"""What users ask for, each composed from the engine: run, pin, verify, audit, bisect, record, shards and kits."""
