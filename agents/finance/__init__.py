"""A person's new facts against their earlier ones."""

from crosswire.agents.finance.detector import FinanceDetector

DETECTOR = FinanceDetector
