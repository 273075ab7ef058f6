"""Reads what MapReduce's job history server says of a job."""

from typing import Any

import msgspec

from toolkit.errors import InputError
from toolkit.logs.configs import modern_name
from toolkit.logs.hadoop_counters import stored_counter_name
from toolkit.logs.job_log import JobLog, Status, hadoop_stages, hadoop_tasks

# One file holds the answers at these addresses below the job's.
PARTS = {"historyServerJob": "", "counters": "/counters", "conf": "/conf", "tasks": "/tasks"}
MAGIC = b'{"historyServerJob"'
_STATES: dict[str, Status] = {"SUCCEEDED": "succeeded", "FAILED": "failed", "ERROR": "failed", "KILLED": "killed"}


def _items(node: Any, name: str) -> list[Any]:
    """Some releases give a list of one as that one, and an empty list as nothing."""
    found = (node or {}).get(name) or []
    return found if isinstance(found, list) else [found]


def _task(task: dict[str, Any]) -> dict[str, Any]:
    return {
        "stage": ("MAP", "REDUCE").index(task["type"]),
        "partition": int(task["id"].rpartition("_")[2]),
        "launched_ms": int(task["startTime"]),
        "finished_ms": int(task["finishTime"]),
        "outcome": _STATES.get(task["state"], "killed"),
        "counters": {},
    }


def _job(answers: dict[str, Any], path: str) -> JobLog:
    job = answers["historyServerJob"]["job"]
    submitted, started, finished = (int(job[f"{moment}Time"]) for moment in ("submit", "start", "finish"))
    ran = (task for task in _items(answers["tasks"]["tasks"], "task") if int(task["startTime"]) > 0)
    tasks = hadoop_tasks({task["id"]: _task(task) for task in ran})
    return JobLog(
        engine="mapreduce",
        path=path,
        id=job["id"],
        name=str(job["name"]),
        status=_STATES.get(job["state"], "unknown"),
        error=(job.get("diagnostics") or "").strip().partition("\n")[0] or None,
        started_ms=started if started > 0 else None,
        seconds=(finished - started) / 1000 if started > 0 else None,
        queued_seconds=(started - submitted) / 1000 if started > 0 else None,
        counters={
            stored_counter_name(group["counterGroupName"], counter["name"]): int(counter["totalCounterValue"])
            for group in _items(answers["counters"]["jobCounters"], "counterGroup")
            for counter in _items(group, "counter")
        },
        settings={modern_name(p["name"]): str(p["value"]) for p in _items(answers["conf"]["conf"], "property")},
        tasks=tasks,
        stages=hadoop_stages(tasks),
        notes=["The history server gives each task's times, but neither its attempts nor its counters."],
    )


def read_answers(data: bytes, path: str) -> JobLog:
    try:
        return _job(msgspec.json.decode(data), path)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged answer of a job history server: {error!r}.") from None
