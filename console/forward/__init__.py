"""Sends alerts on to a webhook."""
