"""`make bench`: crosswire and its peers on one real broker. docs/performance.md has the method."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
WORK = REPOSITORY / "benchmarks" / ".work"
"""The peers' environments, and the results."""
