"""A+ Tuning's classes: compute (C), memory (M), I/O (I) and hybrid (H), by hierarchical clustering."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from toolkit.classify.profile import FEATURES
from toolkit.errors import InputError
from toolkit.units import GIB, MIB

CUT, MAX_PROFILES, UNLIKE = 0.35, 5000, "unlike any known"
# Where each scale is at its middle. Memory, disk and cycles are for one core.
LARGE_BYTES, HEAVY_BYTES_PER_SECOND, MANY_MISSES, USUAL_IPC, USUAL_HZ = GIB, 20 * MIB, 5, 1, 1.5e9
WAITING_CORES = 0.25
_DISK = ["read_bytes_per_second", "written_bytes_per_second"]


def feature_levels(profiles: pd.DataFrame) -> pd.DataFrame:
    """Each feature from 0 to 1, on a fixed scale. Scaled by the set's own spread, noise would look like a class."""
    cores = profiles.cores
    ratios = {
        "memory footprint": profiles.memory_bytes / cores / LARGE_BYTES,
        "disk I/O": profiles[_DISK].sum(axis=1, skipna=False) / cores / HEAVY_BYTES_PER_SECOND,
        "cycles": profiles.cycles_per_second / cores / USUAL_HZ,
        "IPC": profiles.ipc / USUAL_IPC,
        "LLC MPKI": profiles.llc_mpki / MANY_MISSES,
    }
    return pd.DataFrame({"CPU use": profiles.cpu} | {name: x**2 / (1 + x**2) for name, x in ratios.items()})


def _checked(profiles: pd.DataFrame) -> pd.DataFrame:
    numbers = profiles.reindex(columns=["cores", *FEATURES]).astype(float)
    if not ((numbers.cores >= 1) & numbers.cpu.between(0, 1) & ~(numbers.lt(0) | numbers.eq(np.inf)).any(axis=1)).all():
        raise InputError("Each profile needs its `cores` and its `cpu`, a share from 0 to 1, and no negative figure.")
    return numbers


class Clusters:
    """`profiles` has a row for each application. A feature that any of them lacks is not used.

    1. Put each feature on its fixed scale.
    2. Merge the two nearest clusters, by their members' mean distance, until the nearest are more than `cut` apart.
    3. Name each cluster from its centroid. Several can have one name, and a name can go unused.
    """

    def __init__(self, profiles: pd.DataFrame, *, cut: float = CUT) -> None:
        if not 2 <= len(profiles) <= MAX_PROFILES or not cut > 0:
            raise InputError(f"Clustering takes 2 to {MAX_PROFILES:,} profiles, and a positive cut.")
        self.profiles, self.cut = _checked(profiles), cut
        self.levels = feature_levels(self.profiles).dropna(axis=1)
        self.tree = linkage(self.levels, "average")
        self.numbers = fcluster(self.tree, cut, "distance")
        centroids = self.levels.assign(busy=self.profiles.cpu * self.profiles.cores).groupby(self.numbers).mean()
        names = {number: self._name(centroid) for number, centroid in centroids.iterrows()}
        self.classes = pd.Series([names[number] for number in self.numbers], profiles.index, name="class")

    @property
    def features(self) -> list[str]:
        return list(self.levels.columns)

    @staticmethod
    def _name(centroid: pd.Series[float]) -> str:
        high = set(centroid.index[centroid >= 0.5])
        if "disk I/O" in high:
            return "H" if "CPU use" in high else "I"
        if ("LLC MPKI" if "LLC MPKI" in centroid else "memory footprint") in high:
            return "M"
        return "I" if centroid.busy < WAITING_CORES else "C"  # What hardly computes waits, as for the network.

    def meaning(self, name: str) -> str:
        memory = "memory-bound" if "LLC MPKI" in self.levels else "a large footprint only, with no cache counters"
        meanings = {"C": "compute-bound", "M": memory, "I": "I/O-bound", "H": "hybrid of compute and I/O"}
        return f"{name} ({meanings[name]})" if name in meanings else name

    def sharing(self, profile: pd.Series[float]) -> Clusters:
        """The same applications, clustered on the features that `profile` has too."""
        lacking = _checked(profile.to_frame().T).iloc[0].isna() & self.profiles.notna().all()
        return Clusters(self.profiles.loc[:, ~lacking], cut=self.cut) if lacking.any() else self

    def classify(self, profile: pd.Series[float]) -> str:
        """The class of the nearest known application, or UNLIKE if that is farther away than the cut."""
        known = self.sharing(profile)
        new = feature_levels(_checked(profile.to_frame().T))[known.features]
        distances = np.linalg.norm(known.levels.to_numpy() - new.to_numpy(), axis=1)
        return str(known.classes.iloc[distances.argmin()]) if distances.min() <= self.cut else UNLIKE

    def leave_one_out(self) -> pd.Series[str]:
        """Each application's class when only the others are known."""
        places = np.arange(len(self.profiles))
        others = (Clusters(self.profiles[places != place], cut=self.cut) for place in places)
        found = [known.classify(row) for known, (_, row) in zip(others, self.profiles.iterrows(), strict=True)]
        return pd.Series(found, self.profiles.index, name="left out")
