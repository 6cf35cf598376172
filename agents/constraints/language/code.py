"""What a piece of code uses besides itself, so that a ban on the part reaches the whole."""

import re
from itertools import accumulate

_RUNNER = re.compile(r"(?:[A-Z_]+=\S+ )*(?:(?:[a-z0-9]+ (?:run|exec|dlx|-m)|[a-z]+x) )?")
_PROGRAM = re.compile(r"(?:\./)?[a-z][a-z0-9-]+(?= [-a-z.<]|$)")
_CALL = re.compile(r"[$\w.:@]{3,}(?=[(<].*[)>]$)")
_TAG = re.compile(r"<[\w.]+(?= )")
_SETTING = re.compile(r"[\w-]{4,}(?=: |=)")
_FLAG = re.compile(r"--?[a-z]{2}")
_PATH = re.compile(r"[@\w.*-]+(?:/[\w.*-]*)+")
_MEMBER = re.compile(r"([a-z]\w+)(?:\.\w+)*(?:\.|::)([A-Z]\w{2,}|\w{3,}(?=\())")
_SCRIPT = re.compile(r"\b(?:python3?|node|tsx|ruby|(?:ba|z|pw)?sh) ([\w./-]+\.\w+)")
_LONGEST_COMMAND = 4


def programs(command: str) -> list[str]:
    """uv and pytest, from `uv run pytest -x`."""
    steps = command.split(" && ")
    found = map(_PROGRAM.match, dict.fromkeys([*steps, *map(_without_runner, steps)]))
    return [program[0] for program in found if program]


def used_by(code: str) -> list[str]:
    if " && " in code:
        return [part for step in code.split(" && ") for part in (step, *used_by(step))]
    if member := _MEMBER.match(code):
        return [*member.groups(), member[0]]
    if tag := _TAG.match(code):
        return [f"{tag[0]}>"]
    if name := _CALL.match(code) or _SETTING.match(code):
        return [name[0]]
    if _PATH.fullmatch(code):
        return _folders_and_file(code)
    words, run = code.split(), _without_runner(code).split()
    flags = [word.partition("=")[0] for word in words if _FLAG.match(word)]
    scripts = _SCRIPT.findall(code) if words[1:] else []
    return flags + scripts + _starts(words) + (_starts(run) if run != words else [])


def _without_runner(command: str) -> str:
    return _RUNNER.sub("", command, count=1)


def _folders_and_file(path: str) -> list[str]:
    *folders, last = re.findall(r"[^/]+/?", path)
    return [*accumulate(folders), *([last] if "." in last or "/" in last else [])]


def _starts(words: list[str]) -> list[str]:
    return [*accumulate(words[:_LONGEST_COMMAND], "{} {}".format)]
