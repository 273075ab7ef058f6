"""Tunes Spark and Hadoop MapReduce jobs, proves the gain, and explains it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from toolkit.errors import InputError as InputError
from toolkit.errors import TunebookError as TunebookError

if TYPE_CHECKING:
    from toolkit.classify.advice import Advice as Advice
    from toolkit.classify.clusters import Clusters as Clusters
    from toolkit.classify.compare import compare as compare
    from toolkit.classify.diagnosis import diagnose as diagnose
    from toolkit.classify.gunther import gunther_class as gunther_class
    from toolkit.classify.profile import known_profiles as known_profiles
    from toolkit.classify.profile import profile as profile
    from toolkit.classify.profile import read_profile as read_profile
    from toolkit.classify.scaling import scaling as scaling
    from toolkit.classify.survey import job_table as job_table
    from toolkit.colocate.api import plan_queue as plan_queue
    from toolkit.colocate.api import run_queue as run_queue
    from toolkit.energy.choice import best_meter as best_meter
    from toolkit.energy.measuring import measure as measure
    from toolkit.energy.model import PowerModel as PowerModel
    from toolkit.engines.cluster.fetch import fetch_log as fetch_log
    from toolkit.engines.presets import gunther_space as gunther_space
    from toolkit.engines.replay import Replay as Replay
    from toolkit.engines.run import Run as Run
    from toolkit.logs.dstat import read_dstat as read_dstat
    from toolkit.logs.job_log import JobLog as JobLog
    from toolkit.logs.perf import read_perf as read_perf
    from toolkit.logs.power import read_power as read_power
    from toolkit.logs.read import read_log as read_log
    from toolkit.search.bayes import BayesSampler as BayesSampler
    from toolkit.search.gunther import GuntherSampler as GuntherSampler
    from toolkit.search.tuner import Tuner as Tuner
    from toolkit.space import Knob as Knob
    from toolkit.space import Space as Space
    from toolkit.study.api import tune as tune
    from toolkit.study.calibration import calibrate as calibrate
    from toolkit.study.nightly import run_once as run_once
    from toolkit.study.recording import record as record
    from toolkit.study.store import Study as Study
    from toolkit.views.report import write_report as write_report
    from toolkit.views.reproduction import reproduce as reproduce
    from toolkit.workloads.catalog import bundled as bundled

# Imported on first use: pandas and Optuna take a second to load, and `tunebook --help` needs neither.
_HOMES = {
    "Advice": "classify.advice",
    "BayesSampler": "search.bayes",
    "Clusters": "classify.clusters",
    "GuntherSampler": "search.gunther",
    "JobLog": "logs.job_log",
    "Knob": "space",
    "PowerModel": "energy.model",
    "Replay": "engines.replay",
    "Run": "engines.run",
    "Space": "space",
    "Study": "study.store",
    "Tuner": "search.tuner",
    "best_meter": "energy.choice",
    "bundled": "workloads.catalog",
    "calibrate": "study.calibration",
    "compare": "classify.compare",
    "diagnose": "classify.diagnosis",
    "fetch_log": "engines.cluster.fetch",
    "gunther_class": "classify.gunther",
    "gunther_space": "engines.presets",
    "job_table": "classify.survey",
    "known_profiles": "classify.profile",
    "measure": "energy.measuring",
    "plan_queue": "colocate.api",
    "profile": "classify.profile",
    "read_dstat": "logs.dstat",
    "read_log": "logs.read",
    "read_perf": "logs.perf",
    "read_power": "logs.power",
    "read_profile": "classify.profile",
    "record": "study.recording",
    "reproduce": "views.reproduction",
    "run_once": "study.nightly",
    "run_queue": "colocate.api",
    "scaling": "classify.scaling",
    "tune": "study.api",
    "write_report": "views.report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'toolkit' has no attribute {name!r}")
    return getattr(import_module(f"toolkit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "InputError", "TunebookError"]
