"""Arithmetic on recorded runs: thresholds, stopping rules and curves. No model and no tool runs here."""
