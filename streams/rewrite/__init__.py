"""Replaces a detector's whole state in one transaction: `repartition` and `reprocess`."""
