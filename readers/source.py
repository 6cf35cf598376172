"""The bytes and lines of a file or of standard input, in bounded memory."""

import re
import stat
import sys
import zlib
from codecs import BOM_UTF8, iterdecode
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain
from pathlib import Path
from select import select
from typing import Any

from crosswire.schemas.decoding import LARGEST_RECORD
from crosswire.schemas.errors import FatalError
from crosswire.schemas.refusal import Refusal

STANDARD_INPUT = "-"
BLOCK = 1 << 16
MOST_EXPANSION = 500
"""Real events shrink by 5 to 50 times, and a run of one byte by 1,000."""
LARGEST_DOCUMENT = 32_000_000
"""Of what has to be held whole: a feed, a workbook or an API's response."""

Line = int | str
"""The line on which a record starts, or such as "1: item 7" for one of several on a line."""

# Those that chardet can tell apart. It takes many a table of European names for Big5, and with a
# second one-byte code page to choose from, "£3.50" is as likely Thai or Polish as Western.
_ENCODINGS = "utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp932", "gb18030", "cp949"
_FREE_EXPANSION = 4 * LARGEST_RECORD
_ENOUGH_TO_TELL = re.compile(rb"\s*+(\{[^\r\n]*\}\s*[\r\n]|[^\r\n]++\s++[^\r\n]++[\r\n])")


class Unreadable(Refusal):
    """A fault after which no more of the file can be read."""

    def __str__(self) -> str:
        return f"{super().__str__()}; the file was read no further"


def too_large(largest: int = LARGEST_RECORD) -> Refusal:
    return Refusal("record", f"at most {largest:,} bytes", "more")


class Source:
    """A file's content, unpacked and without its byte-order mark. A pipe's comes as it arrives."""

    def __init__(self, name: str, blocks: Iterator[bytes], encoding: str | None = None) -> None:
        self.name = name
        self.encoding = encoding
        self.warn: Callable[[str], object] = lambda _: None
        self.taken = 0
        """How many of the file's own bytes have been read."""
        self._blocks = self._unpacked(map(self._counted, blocks))

    def head(self) -> bytes:
        """Enough of the start to tell the format by. It is still there to be read."""
        head = b""
        while len(head) < BLOCK and not _ENOUGH_TO_TELL.match(head) and (block := self.block()):
            head += block
        if head.startswith(BOM_UTF8):
            self.encoding, head = "utf-8", head.removeprefix(BOM_UTF8)
        self._blocks = chain([head], self._blocks)
        return head

    def block(self) -> bytes:
        """The next bytes, or none at the end."""
        return next(filter(None, self._blocks), b"")

    def whole(self) -> bytes:
        blocks, size = [], 0
        for block in self._blocks:
            blocks.append(block)
            if (size := size + len(block)) > LARGEST_DOCUMENT:
                raise Unreadable("file", f"at most {LARGEST_DOCUMENT:,} bytes", "more")
        return b"".join(blocks)

    def lines(self) -> Iterator[bytes | Refusal]:
        """Each line with its ending."""
        most, rest = LARGEST_RECORD + len("\r\n"), b""
        try:
            while (block := self.block()) or rest:
                lines = (rest + block).splitlines(keepends=True)
                rest = lines.pop() if block and not block.endswith(b"\n") else b""
                if len(rest) > most:  # keep only that it is too long, and whether it has ended
                    rest = rest[-most - 1 :]
                for line in lines:
                    yield too_large() if len(line) > most else line
        except Unreadable as fault:
            yield fault

    def decode_text(self) -> None:
        """From here on give UTF-8, whichever encoding the text was saved in."""
        self._blocks = self._in_utf_8(self._blocks)

    def _in_utf_8(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        for block in blocks:
            if block.isascii() and b"\0" not in block:  # the same in every encoding
                yield block
                continue
            if not (encoding := self.encoding):
                import chardet

                block += b"" if block.endswith(b"\n") else next(blocks, b"")  # a cut character
                guess = chardet.detect(block, include_encodings=_ENCODINGS)
                encoding = guess["encoding"] or "utf-8"
                if not encoding.lower().startswith("utf"):
                    read_as = f"{self.name}: not valid UTF-8, so read as {encoding}"
                    self.warn(
                        f"{read_as}. If that is wrong, save it as UTF-8, or pass --encoding, "
                        "such as windows-1251, or utf-8 if it only has damaged bytes"
                    )
            try:
                for text in iterdecode(chain([block], blocks), encoding, "surrogateescape"):
                    yield text.encode(errors="surrogateescape")
            except (UnicodeError, LookupError) as error:
                raise Unreadable("file", f"text in {encoding}", f"other bytes ({error})") from None

    def _counted(self, block: bytes) -> bytes:
        self.taken += len(block)
        return block

    def _unpacked(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        if len(first := next(blocks, b"")) == 1:
            first += next(blocks, b"")
        is_gzip = first.startswith(b"\x1f\x8b")
        yield from self._gunzipped(first, blocks) if is_gzip else chain([first], blocks)

    def _gunzipped(self, packed: bytes, blocks: Iterator[bytes]) -> Iterator[bytes]:
        member, size = zlib.decompressobj(wbits=31), 0
        while True:
            try:
                yield (block := member.decompress(packed, BLOCK))
            except zlib.error as error:
                raise Unreadable("file", "gzip data", f"damaged data ({error})") from None
            packed = member.unused_data if member.eof else member.unconsumed_tail
            size += len(block)
            if size > max(_FREE_EXPANSION, MOST_EXPANSION * (self.taken - len(packed))):
                expected = f"gzip data that grows at most {MOST_EXPANSION} times when unpacked"
                raise Unreadable("file", expected, "more")
            if not packed and (member.eof or not block) and not (packed := next(blocks, b"")):
                if member.eof:
                    return
                raise Unreadable("file", "gzip data", "data that is cut short")
            if member.eof:  # files that were joined with `cat`
                member = zlib.decompressobj(wbits=31)


def blocks_of(name: str, on_idle: Callable[[], object] | None) -> Iterator[bytes]:
    """A file's bytes. `on_idle` is called before each wait for a pipe."""
    try:
        file: Any = sys.stdin.buffer if name == STANDARD_INPUT else Path(name).open("rb")  # noqa: SIM115
    except OSError as error:
        raise FatalError(f"{name}: {error.strerror}") from None
    with nullcontext() if name == STANDARD_INPUT else file:
        while True:
            if on_idle and not _is_ready(file):
                on_idle()
            try:
                block = file.read1(BLOCK)
            except OSError as error:
                raise Unreadable("file", "bytes", f"an error ({error.strerror})") from None
            if not block:
                return
            yield block


def _is_ready(file: Any) -> bool:
    with suppress(OSError, ValueError):  # not every stream can be asked
        return bool(select([file], [], [], 0)[0])
    return False


def size_of(name: str) -> int | None:
    """A file's length, or None for a pipe or a terminal, whose lines come when they come."""
    if name == STANDARD_INPUT:
        return None
    try:
        status = Path(name).stat()
    except OSError as error:
        raise FatalError(f"{name}: {error.strerror}") from None
    return status.st_size if stat.S_ISREG(status.st_mode) else None
