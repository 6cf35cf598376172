"""The garbage collector's settings for a long run."""

import gc


def calm_the_collector(threshold: int = 200_000) -> None:
    """Judging makes no cycles, so frequent collections would only walk the buffers."""
    gc.freeze()
    gc.set_threshold(threshold, 20, 50)
