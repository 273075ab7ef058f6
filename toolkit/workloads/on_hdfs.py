"""A bundled job on a cluster, with its data in HDFS."""

import getpass
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from toolkit.engines.base import Launch
from toolkit.engines.cluster.hadoop import Hadoop, literal
from toolkit.engines.live import TRIAL, LiveEngine, scratch_folder
from toolkit.engines.mapreduce import MapReduce
from toolkit.engines.run import Run
from toolkit.engines.spark import Spark
from toolkit.errors import ClusterError, InputError
from toolkit.space import Knob, Space
from toolkit.units import MIB

BLOCK = "dfs.blocksize"
_BLOCKS = "{blocks}"


class Staging:
    """A block's size is fixed when its file is written, so the input is uploaded once for each size."""

    def __init__(self, data: Path) -> None:
        self._data, self._hadoop, self._uploaded = data, Hadoop(), set[str]()
        if not (files := self._hadoop.setting("fs.defaultFS")).startswith(("hdfs:", "viewfs:")):
            raise InputError("Found no HDFS. Put your `hadoop` command on PATH, or set HADOOP_CONF_DIR.")
        self._root = f"{files.rstrip('/')}/tmp/tunebook-{getpass.getuser()}"
        self.places = [f"{self._root}/{data.name}-{_BLOCKS}", f"{self._root}/{scratch_folder(TRIAL).name}"]

    def upload(self, block: str | None) -> str:
        """What stands for {blocks}. The copy appears whole or not at all."""
        name = block or "default"
        target, draft = self.places[0].replace(_BLOCKS, name), f"{self._root}/.{secrets.token_hex(6)}"
        if name not in self._uploaded:
            try:
                self._hadoop.fs("-test", "-d", literal(target))
            except ClusterError:
                self._hadoop.fs("-mkdir", "-p", self._root)
                options = ["-D", f"{BLOCK}={block}"] if block else []
                self._hadoop.fs(*options, "-put", (self._data / "input").as_uri(), draft)
                self._hadoop.fs("-mv", draft, target)
            self._uploaded.add(name)
        return name

    def fetch(self, output: Path) -> None:
        """`output` is in a launch's scratch folder."""
        self._hadoop.fs("-get", f"{self._root}/{output.parent.name}", str(output))

    def remove(self, launch: Launch) -> None:
        with suppress(ClusterError):
            self._hadoop.remove(self.places[1].replace(TRIAL, launch.id))


class OnHdfs(LiveEngine):
    staging: Staging

    def _prepare(self, settings: Mapping[str, str], scratch: Path, launch: Launch) -> tuple[list[str], dict[str, str]]:
        blocks = self.staging.upload(settings.get(BLOCK) or settings.get(f"spark.hadoop.{BLOCK}"))
        words, environment = super()._prepare(settings, scratch, launch)
        return [word.replace(_BLOCKS, blocks) for word in words], environment

    def _tidy(self, launch: Launch) -> None:
        self.staging.remove(launch)
        super()._tidy(launch)


class SparkOnHdfs(OnHdfs, Spark):
    pass


class MapReduceOnHdfs(OnHdfs, MapReduce):
    def default_space(self, baseline: Run) -> Space:
        space = super().default_space(baseline)
        blocks = Knob(BLOCK, [8 * MIB, 32 * MIB, 128 * MIB])
        return Space([*space.knobs.values(), blocks], constraints=[rule.text for rule in space.constraints])
