"""`tunebook doctor`: what this machine can run and measure, and how to get the rest."""

import subprocess
from collections.abc import Callable

from toolkit.energy.choice import best_meter
from toolkit.energy.rapl import RaplMeter
from toolkit.engines import runtime
from toolkit.errors import TunebookError
from toolkit.nodes import counters, local
from toolkit.nodes.frequency import frequency_shares
from toolkit.units import counted, show_bytes


def _java(tool: str) -> str:
    answer = subprocess.run([runtime.java_tool(tool), "--version"], capture_output=True, text=True)
    if answer.returncode:
        raise TunebookError(f"`{tool} --version` failed. Install a JDK of release 17 or later, or set JAVA_HOME.")
    return answer.stdout.partition("\n")[0]


def _engine(program: str, home_variable: str) -> str:
    if own := runtime.users_program(program, home_variable):
        return own
    runtime.java_tool("java")
    return f"the one inside {runtime.pyspark_home(program)}"


def _counters() -> str:
    if obstacle := counters.obstacle():
        raise TunebookError(obstacle)
    return "cycles, IPC and cache misses, from perf"


def _meter() -> str:
    try:
        return RaplMeter().by
    except TunebookError as error:
        raise TunebookError(f"{error} For any other meter, pass --watts-command or --watts-log.") from None


def diagnose_machine() -> str:
    checks: dict[str, Callable[[], str]] = {
        "Java": lambda: _java("java"),
        "Spark": lambda: _engine("spark-submit", "SPARK_HOME"),
        "MapReduce": lambda: _engine("hadoop", "HADOOP_HOME"),
        "Java compiler": lambda: _java("javac"),
        "Hardware counters": _counters,
        "Power meter": _meter,
        "Frequency": lambda: f"cpufreq can lower it to {min(frequency_shares()):.0%}",
    }
    machine = local.describe()
    lines = [f"{machine['processor']}, {counted(local.cores(), 'core')}, {show_bytes(local.memory_bytes())}", ""]
    for name, check in checks.items():
        try:
            lines.append(f"yes  {name:18} {check()}")
        except TunebookError as error:
            lines.append(f"no   {name:18} {error}")
    return "\n".join([*lines, "", f"By default, energy here is {best_meter().origin}."])
