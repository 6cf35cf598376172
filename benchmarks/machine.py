"""The hardware and the versions that a run was made on."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import psutil

from benchmarks.engines import ENGINES, TWO_PROCESSES
from crosswire.servers.jars import KAFKA_VERSION
from crosswire.servers.programs import find_java


def describe_machine() -> str:
    said = subprocess.run([find_java(), "-fullversion"], capture_output=True, text=True).stderr
    java = said.split('"')[1]
    engines = (
        f"{each.title} {each.version or version('crosswire')}"
        for name, each in ENGINES.items()
        if name != TWO_PROCESSES
    )
    return (
        f"{_processor()}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}. Python {platform.python_version()}, Java {java}, "
        f"Apache Kafka {KAFKA_VERSION} on the same machine. {', '.join(engines)}."
    )


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    return model[1] if model else platform.machine()
