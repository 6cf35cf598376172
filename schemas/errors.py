"""The errors that end a command."""

import sys
from traceback import walk_tb


class FatalError(Exception):
    """Something that a person has to put right. The message gives the cause and the cure."""


class UnavailableError(FatalError):
    """A service that is needed to read a record is away. A worker waits for it, and goes on."""


def where_raised(error: BaseException) -> str:
    """The file and line of an error: the last in a plugin's file, or else the very last."""
    frames = [
        (frame.f_globals.get("__name__", "").partition(".")[0], frame.f_code.co_filename, line)
        for frame, line in walk_tb(error.__traceback__)
    ]
    ours = {"crosswire", *sys.stdlib_module_names}
    file = next((file for package, file, _ in frames if package not in ours), frames[-1][1])
    return next(f"{file}:{line}" for _, each, line in reversed(frames) if each == file)
