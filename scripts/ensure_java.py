"""Gives this virtual environment a JDK, unless the machine has one of release 17 or later."""

import asyncio
import os
import re
import shutil
import subprocess
import sys

from toolkit.engines.runtime import OWN_JDK, java_tool
from toolkit.errors import TunebookError


def has_jdk() -> bool:
    try:
        answer = subprocess.run([java_tool("javac"), "-version"], capture_output=True, text=True)
    except TunebookError:
        return False
    release = re.search(r"javac (\d+)", answer.stdout + answer.stderr)
    return bool(release) and int(release[1]) >= 17


async def from_conda_forge() -> None:
    """Rattler is conda's own library, so this needs neither conda nor root."""
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "py-rattler"], check=True)
    import rattler

    records = await rattler.solve(["conda-forge"], ["openjdk=25"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=OWN_JDK, show_progress=False)


def from_apt() -> None:
    subprocess.run(["apt-get", "update", "-qq"], check=True)
    subprocess.run(["apt-get", "install", "-y", "-qq", "default-jdk-headless"], check=True)


if not has_jdk():
    print(f"Installing OpenJDK from conda-forge into {OWN_JDK}", flush=True)
    try:
        asyncio.run(from_conda_forge())
    except Exception as error:
        print(f"conda-forge gave no JDK: {error}", flush=True)
        if os.geteuid() == 0 and shutil.which("apt-get"):
            from_apt()
    if not has_jdk():
        sys.exit("Install a JDK of release 17 or later, set JAVA_HOME to it, and run make again.")
