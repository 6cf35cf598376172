"""The garbage collector's settings for a long run."""

import gc


def calm_the_collector() -> None:
    """Judging makes no cycles, so frequent collections would only walk the buffers."""
    gc.freeze()
    gc.set_threshold(200_000, 50, 50)
