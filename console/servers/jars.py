"""Apache Kafka's jars: fetched once, checked against kafka.sha256, and kept in the user's cache."""

import hashlib
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path

from crosswire.schemas.errors import CannotRun

KAFKA_VERSION = "4.3.1"
_COORDINATES = f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}+org.slf4j:slf4j-simple:1.7.36"
_SUMS = Path(__file__).with_name("kafka.sha256")


def kafka_jars() -> list[Path]:
    """The jars, each with the right checksum. Only missing or damaged ones need the network."""
    folder = user_cache_path("crosswire") / f"kafka-{KAFKA_VERSION}"
    sums = {name: digest for digest, name in map(str.split, _SUMS.read_text().splitlines())}
    try:
        if _wanting(folder, sums):
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "fetch.lock"):
                if wanted := _wanting(folder, sums):  # another process may just have fetched them
                    _fetch(wanted, folder)
    except OSError as error:
        raise CannotRun(
            f"Cannot keep Kafka in {folder}: {error.strerror}. "
            "Set XDG_CACHE_HOME to a folder that you can write to."
        ) from error
    return [folder / name for name in sums]


def _wanting(folder: Path, sums: dict[str, str]) -> dict[str, str]:
    return {name: digest for name, digest in sums.items() if _sha256(folder / name) != digest}


def _sha256(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.exists() else None


def _fetch(sums: dict[str, str], folder: Path) -> None:
    print(f"Fetching Apache Kafka {KAFKA_VERSION} (45 MB, once) into {folder}", file=sys.stderr)
    with TemporaryDirectory(dir=folder) as scratch:
        fetched = {jar.name: jar for jar in _download(Path(scratch))}
        for name, expected in sums.items():
            jar = fetched.get(name)
            if jar is None or _sha256(jar) != expected:
                raise CannotRun(
                    f"{name} did not arrive with the SHA-256 {expected}, so Kafka was not started. "
                    "Check any proxy or Maven mirror in between, and try again."
                )
            Path(shutil.copyfile(jar, Path(scratch, name))).replace(folder / name)


def _download(scratch: Path) -> Iterable[Path]:
    from jgo import EnvironmentBuilder, MavenContext

    # A repository of our own, so that a damaged jar in the user's cannot fail every attempt.
    maven = MavenContext(repo_cache=scratch / "repository")
    try:
        builder = EnvironmentBuilder(context=maven, cache_dir=scratch / "environment")
        return list(builder.from_endpoint(_COORDINATES).all_jars)
    except Exception as error:  # jgo has no error type of its own
        raise CannotRun(
            f"Could not fetch Apache Kafka from Maven Central: {error}\n"
            "The first start needs the network; later ones do not."
        ) from error
