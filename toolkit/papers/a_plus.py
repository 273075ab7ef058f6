"""The A+ Tuning paper's evaluation: train on known pairs, then pick the settings of pairs that no model has seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from toolkit.colocate import baselines
from toolkit.colocate.contention import ContentionModel
from toolkit.colocate.mlp import PaperMlp
from toolkit.colocate.pairs import EdpModel
from toolkit.colocate.setting import DEFAULT, core_count
from toolkit.colocate.tables import PAIRS, PairTable, pair_tables
from toolkit.errors import InputError
from toolkit.intervals import geometric_means
from toolkit.shipped import DATA
from toolkit.workloads.catalog import SIZES

MLP, OURS, BEST = "A+ (its MLP)", "our default", "recorded best"
PUBLISHED_CLASSES = {"spark-linearr": "I", "spark-pca": "H", "spark-svm": "M", "spark-kmeans": "C"}


class Models:
    """Ours, and the paper's MLP from each of many seeds."""

    def __init__(self, training: Sequence[PairTable], *, seeds: int = 10) -> None:
        examples = [example for table in training for example in table.examples()]
        self.ours, self.mlps = ContentionModel(examples), [PaperMlp(examples, seed=seed) for seed in range(seeds)]

    def edps(self, table: PairTable) -> pd.Series[float]:
        """Of each model's pick, and the best. The MLPs count by their mean."""
        models: list[EdpModel] = [self.ours, *self.mlps]
        ours, *mlps = (table.results[baselines.choice(model, table)].cost.edp for model in models)
        return pd.Series({MLP: np.mean(mlps), OURS: ours, BEST: min(r.cost.edp for r in table.results.values())})


def pair_name(table: PairTable) -> str:
    return " + ".join(job.partition("-")[2] for job in table.about.jobs)


class Evaluation:
    """`data` is a folder laid out like the bundled one."""

    def __init__(self, data: str | Path = "", *, seeds: int = 10) -> None:
        folder = Path(data or DATA, PAIRS.name)
        self.training, self.tests = pair_tables("training", folder), pair_tables("test", folder)
        if not self.training or not self.tests:
            raise InputError(f"{folder} lacks training or test pairs. `tunebook reproduce --live` records them.")
        self.models = Models(self.training, seeds=seeds)
        self.sizes = [size for size in SIZES if any(table.about.size == size for table in self.tests)]
        self.energy = " and ".join(sorted({table.source for table in self.tests}))
        rows = {
            (table.about.size, pair_name(table)): pd.concat(
                [baselines.baseline_edps(table, self.training), self.models.edps(table)]
            )
            for table in self.tests
        }
        edps = pd.DataFrame(rows).T.rename_axis(index=["size", "pair"], columns="method")
        self.over_paper = edps.div(edps[MLP], axis=0).drop(columns=MLP)

    def overview(self) -> pd.DataFrame:
        rows = [
            (t.about.use, t.about.size, t.solos[0].cores, t.source, len(t.results), t.results[DEFAULT].cost.seconds)
            for t in self.training + self.tests
        ]
        tables = pd.DataFrame(rows, columns=["use", "size", "cores", "energy", "settings", "seconds"])
        groups = tables.groupby(["use", "size", "cores", "energy", "settings"], sort=False).seconds
        return pd.DataFrame({"pairs": groups.count(), "median pair (s, measured)": groups.median()}).reset_index()

    def classes(self) -> pd.DataFrame:
        """Each test job's commonest class at each size, from its profiles in the tables."""
        rows = [
            (job, table.about.size, solo.kind)
            for table in self.tests
            for job, solo in zip(table.about.jobs, table.solos, strict=True)
        ]
        kinds = pd.DataFrame(rows, columns=["job", "size", "kind"]).groupby(["job", "size"]).kind
        found = kinds.agg(lambda own: own.mode().iloc[0]).unstack()[self.sizes]
        return found.assign(published=found.index.map(PUBLISHED_CLASSES))

    def by_cores(self) -> pd.DataFrame:
        """Fig. 2: EDP over the default's, by the two jobs' cores and the pair, at the largest size."""
        rows = []
        for table in (table for table in self.tests if table.about.size == self.sizes[-1]):
            for setting, result in table.results.items():
                counts = (core_count(own, table.solos[0].cores) for own in (setting.first, setting.second))
                relative = np.log(result.cost.edp / table.results[DEFAULT].cost.edp)
                rows.append(("{} and {} cores".format(*counts), pair_name(table), relative))
        logs = pd.DataFrame(rows, columns=["cores", "pair", "log"]).set_index(["cores", "pair"]).log
        return geometric_means(logs, ["cores", "pair"]).sort_index()

    def at_size(self, size: str) -> pd.DataFrame:
        """Figs. 3 and 4: each method's EDP over that of A+, by pair, and over all pairs with an interval."""
        logs = pd.Series(self.over_paper.xs(size).unstack()).transform(np.log)
        pooled = geometric_means(logs, "method").assign(pair="all").set_index("pair", append=True)
        return pd.concat([geometric_means(logs, ["method", "pair"]), pooled])
