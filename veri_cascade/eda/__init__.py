"""Checking designs with Icarus, Yosys, ABC and OpenSTA. `checker.Checker` is the way in."""
