"""Kafka and Faust: topics, tasks, commit, restore and lag. Nothing here knows a detector."""
