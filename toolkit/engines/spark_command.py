"""Takes a spark-submit command apart, and puts settings into it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from toolkit.errors import InputError
from toolkit.logs.configs import read_properties

# Each of these wins over a --conf for the same property.
_FLAGS = {
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--driver-memory": "spark.driver.memory",
    "--driver-cores": "spark.driver.cores",
    "--driver-java-options": "spark.driver.extraJavaOptions",
    "--executor-memory": "spark.executor.memory",
    "--executor-cores": "spark.executor.cores",
    "--num-executors": "spark.executor.instances",
    "--total-executor-cores": "spark.cores.max",
    "--queue": "spark.yarn.queue",
    "--remote": "spark.remote",
}
_SWITCHES = {"--verbose", "-v", "--supervise", "--load-spark-defaults", "--help", "-h", "--version", "--usage-error"}


class SparkCommand:
    def __init__(self, words: Sequence[str]) -> None:
        self.program, *rest = words
        self._options: list[list[str]] = []
        while rest and rest[0].startswith("-"):
            length = 1 if rest[0] in _SWITCHES or (rest[0].startswith("--") and "=" in rest[0]) else 2
            self._options.append(rest[:length])
            rest = rest[length:]
        if not rest:
            raise InputError(f"The {Path(self.program).name} command names no script or jar to run.")
        self.file, *self.arguments = rest

    @staticmethod
    def _split(option: list[str]) -> tuple[str, str]:
        flag, _, value = option[0].partition("=")
        return flag, option[1] if len(option) > 1 else value

    def _setting(self, option: list[str]) -> tuple[str, str]:
        flag, value = self._split(option)
        if flag in ("--conf", "-c"):
            name, _, value = value.partition("=")
            return name, value
        return _FLAGS.get(flag, ""), value

    def settings(self) -> dict[str, str]:
        """The properties that the command sets."""
        flags_last = sorted(self._options, key=lambda option: self._split(option)[0] in _FLAGS)
        return {name: value for name, value in map(self._setting, flags_last) if name}

    def defaults(self, spark_home: Path) -> dict[str, str]:
        """The properties that spark-submit reads from files."""
        given = dict(map(self._split, self._options))
        files = [Path(os.environ.get("SPARK_CONF_DIR") or spark_home / "conf", "spark-defaults.conf")]
        if "--properties-file" in given:
            files = [*(files if "--load-spark-defaults" in given else []), Path(given["--properties-file"])]
        return {name: value for file in files if file.is_file() for name, value in read_properties(file).items()}

    def with_settings(self, settings: Mapping[str, str]) -> list[str]:
        kept = [word for option in self._options if self._setting(option)[0] not in settings for word in option]
        added = [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
        return [self.program, *kept, *added, self.file, *self.arguments]
