"""What differs between two values, texts or outputs."""
