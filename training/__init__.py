"""Makes the weights of the detectors' classifiers. docs/classifiers.md has the steps."""
