"""The programs that run our logic in other engines, each in an environment of its own."""
