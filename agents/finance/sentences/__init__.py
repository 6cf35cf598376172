"""A small grammar that turns what a person typed into facts. It would rather miss than guess."""
