"""Events, alerts and rules as types, with their decoding and its messages."""
