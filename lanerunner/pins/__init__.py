"""Reads and writes results/: pins, the outputs behind them, and references."""
