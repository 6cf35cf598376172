"""What `status`, `dead-letters`, `repartition` and `reprocess` do and print."""
