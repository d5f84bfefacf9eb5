"""What users ask for, each composed from the engine."""
