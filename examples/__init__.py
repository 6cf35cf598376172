"""Example events, written for the demo and the docs."""
