"""Finds Java, Spark and Hadoop: the user's own, else the ones inside pyspark."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from toolkit.errors import TunebookError

OWN_JDK = Path(sys.prefix) / "jdk"
_HADOOP_JARS = (
    *("hadoop-client-api", "hadoop-client-runtime", "slf4j-api", "jcl-over-slf4j", "snappy-java", "lz4-java"),
    *("log4j-api", "log4j-core", "log4j-slf4j2-impl"),
)


def java_home() -> Path | None:
    """The JDK that `make` installed, else JAVA_HOME, else the conda environment's. None: the one on PATH."""
    homes = (OWN_JDK / "lib/jvm", os.environ.get("JAVA_HOME"), Path(sys.prefix) / "lib/jvm")
    return next((Path(home) for home in homes if home and Path(home, "bin/java").exists()), None)


def java_tool(name: str) -> str:
    home = java_home()
    if found := (home and shutil.which(name, path=home / "bin")) or shutil.which(name):
        return found
    raise TunebookError(f"Found no `{name}`. Install a JDK of release 17 or later, or set JAVA_HOME.")


def users_program(program: str, home_variable: str) -> str | None:
    """The program as typed, else the one under SPARK_HOME or HADOOP_HOME."""
    if found := shutil.which(program):
        return found
    if os.sep in program:
        raise TunebookError(f"{program} does not exist, or is not executable.")
    home = os.environ.get(home_variable)
    return shutil.which(program, path=Path(home, "bin")) if home else None


def pyspark_home(wanted: str) -> Path:
    spec = find_spec("pyspark")
    if not spec or not spec.origin:
        raise TunebookError(f"Found no `{wanted}`. Put yours on PATH, or use pyspark's: pip install pyspark")
    return Path(spec.origin).parent


def hadoop_class_path() -> str:
    jars = pyspark_home("hadoop") / "jars"
    return os.pathsep.join(str(jar) for name in _HADOOP_JARS for jar in sorted(jars.glob(f"{name}-[0-9]*.jar")))


def hadoop_java_options() -> list[str]:
    """The options that Hadoop's own launcher gives a client's JVM."""
    heap = os.environ.get("HADOOP_HEAPSIZE_MAX") or os.environ.get("HADOOP_HEAPSIZE")
    options = [f"-Xmx{heap}{'m' * heap.isdecimal()}"] if heap else []
    return options + shlex.split(f"{os.environ.get('HADOOP_OPTS', '')} {os.environ.get('HADOOP_CLIENT_OPTS', '')}")


def own_java(java_options: list[str], conf: Path | None = None) -> list[str]:
    """Starts a class of pyspark's Hadoop."""
    # Jars first: Java makes no class archive when a folder precedes them.
    places = [hadoop_class_path(), conf, Path(__file__).with_name("hadoop_conf"), os.environ.get("HADOOP_CLASSPATH")]
    class_path = os.pathsep.join(str(place) for place in places if place)
    return [java_tool("java"), "--enable-native-access=ALL-UNNAMED", *java_options, "-cp", class_path]


def own_hadoop(java_options: list[str]) -> list[str]:
    """What stands for `hadoop jar` where there is no Hadoop install."""
    return [*own_java(java_options), "org.apache.hadoop.util.RunJar"]


def own_versions() -> dict[str, str]:
    """Of Java, and of the Spark and Hadoop inside pyspark."""
    java = subprocess.run([java_tool("java"), "--version"], capture_output=True, text=True, check=True).stdout
    hadoop = Path(hadoop_class_path().split(os.pathsep)[0]).stem.rpartition("-")[2]
    return {"java": java.splitlines()[0], "spark": version("pyspark"), "hadoop": hadoop}
