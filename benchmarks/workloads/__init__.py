"""Seeded events for each detector. The benchmarks and the fault suite share them."""
