"""Equipment readings in a ghost-hunting game, against what the entity really did."""

from crosswire.agents.hunts.detector import HuntsDetector

DETECTOR = HuntsDetector
