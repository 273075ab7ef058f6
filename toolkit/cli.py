"""The `tunebook` command. Each subcommand imports what it needs, so that --help is instant."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import toolkit
from toolkit.errors import InputError, TunebookError

_METER = ("watts_command", "watts_log", "power_model", "idle_watts", "nodes", "ssh")


def _job(command: list[str], job: str | None, size: str, cluster: str | None, replay: str | None = None) -> Any:
    if sum(map(bool, (command, job, replay))) != 1:
        raise InputError("Give one job: your command after `--`, or --job NAME, or to tune, --replay TABLE.")
    if cluster and not job:
        raise InputError("--cluster goes with --job. Your own command names its cluster itself.")
    return toolkit.bundled(job, size=size, cluster=cluster) if job else toolkit.Replay(replay) if replay else command


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _with_meter(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, with a `meter` in place of those that describe one."""
    meter = _given({name: options.pop(name) for name in _METER})
    return _given(options) | ({"meter": toolkit.best_meter(**meter)} if meter else {})


def _tune(*, no_report: bool, **options: Any) -> None:
    job = _job(*(options.pop(name) for name in ("command", "job", "size", "cluster", "replay")))
    study = toolkit.tune(job, **_with_meter(options))
    if not no_report:
        print(f"Report: {toolkit.write_report(study)}")


def _record(**options: Any) -> None:
    job = _job(*(options.pop(name) for name in ("command", "job", "size", "cluster")))
    print(f"Table: {toolkit.record(job, **_with_meter(options))}")


def _run(*, command: list[str], **options: Any) -> int:
    meter = _given({name: options.pop(name) for name in _METER})
    return int(
        toolkit.run_once(command, meter=partial(toolkit.best_meter, **meter) if meter else None, **_given(options))
    )


def _report(*, study: str | None, notebook: str, output: str | None, parameter: list[tuple[str, str]]) -> None:
    from toolkit.views.report import render

    parameters = dict(parameter)
    if study:
        print(toolkit.write_report(study, output=output, notebook=notebook, parameters=parameters))
    elif notebook == "report":
        raise InputError("Name a study's folder, or another notebook with --notebook.")
    else:
        name = Path(notebook).stem
        print(render(notebook, Path(output or f"{name}.html"), parameters, title=f"tunebook: {name}"))


def _inspect(*, threshold: str, report: str | None, server: str | None, **options: Any) -> int:
    from toolkit.knob import from_text
    from toolkit.views.inspection import inspect, local_copies

    with local_copies({name: options[name] for name in ("path", "compare")}, server) as paths:
        status, notebook, parameters = inspect(
            threshold=from_text(threshold), origin=options["path"], **options | paths
        )
        if report:
            from toolkit.views.report import render

            render(notebook, Path(report), parameters, title=f"tunebook: {Path(options['path']).name}")
            print(f"Report: {report}", file=sys.stderr)
    return status


def _measure(*, command: list[str], as_json: bool, **options: Any) -> int:
    measured = toolkit.measure(
        command, stdout=sys.stderr if as_json else None, pass_signals=True, **_with_meter(options)
    )
    if as_json:
        print(json.dumps(measured.as_dict()))
    if words := measured.energy.problem if as_json else f"\n{measured}":
        print(words, file=sys.stderr)
    return measured.exit_status


def _calibrate(*, runs: list[str], output: str) -> None:
    if Path(output).exists():
        toolkit.PowerModel.load(output)  # Only an earlier model is written over.
    (model := toolkit.calibrate(runs)).save(output)
    print(f"{model.idle_watts:.1f} W idle and {model.full_watts:.1f} W at full load, from {model.basis}.")
    print(f"Use it with --power-model {output}")


def _classify(*, command: list[str], dstat: str | None, perf: str | None, cores: int | None) -> int:
    if command and (dstat, perf, cores) == (None, None, None):
        measured = toolkit.measure(command, stdout=sys.stderr, pass_signals=True)
        if measured.exit_status:
            print(
                f"tunebook: the command failed, with status {measured.exit_status}, so it has no class.",
                file=sys.stderr,
            )
            return measured.exit_status
        profile = toolkit.profile(measured.usage)
    elif dstat and cores is not None and not command:
        profile = toolkit.read_profile(dstat, cores=cores, perf=perf)
    else:
        raise InputError("Give a command after `--`, or --dstat FILE with --cores N.")
    known = toolkit.Clusters(toolkit.known_profiles()).sharing(profile)
    print(f"{known.meaning(known.classify(profile))}\nJudged by its measured {', '.join(known.features)}.")
    return 0


def _colocate(*, run: bool, **options: Any) -> int:
    if run:
        return int(not toolkit.run_queue(**_with_meter(options)).ok)
    print(toolkit.plan_queue(**_with_meter(options)))
    return 0


def _reproduce(**options: Any) -> None:
    print(f"Index: {toolkit.reproduce(**options)}")


def _notebooks(*, folder: str) -> None:
    from toolkit.shipped import copy_notebooks, notebooks

    copied = len(copy_notebooks(folder))
    kept = len(notebooks()) - copied
    print(f"Copied {copied} notebooks to {folder}." + f" {kept} were there, and are left as they are." * bool(kept))


def _doctor() -> None:
    from toolkit.views.doctor import diagnose_machine

    print(diagnose_machine())


def _jobs() -> None:
    from toolkit.workloads.catalog import WORKLOADS

    print("\n".join(WORKLOADS))


def _hadoop(*, words: list[str]) -> None:
    from toolkit.engines import runtime

    if words == ["classpath"]:
        print(runtime.hadoop_class_path())
    elif words[:1] == ["jar"]:
        launcher = runtime.own_hadoop(runtime.hadoop_java_options())
        os.execv(launcher[0], [*launcher, *words[1:]])
    else:
        raise InputError("Expected `tunebook hadoop classpath` or `tunebook hadoop jar JAR [CLASS] ARGUMENTS`.")


def _add_meter_options(parser: argparse.ArgumentParser, *, cluster: bool = True) -> None:
    meter = parser.add_argument_group("energy (default: RAPL where it can be read, else modelled from CPU use)")
    meter.add_argument("--watts-command", metavar="COMMAND", help="prints watts, once or line after line")
    meter.add_argument("--watts-log", metavar="FILE", help="a growing CSV of times and watts, or of Watts Up's frames")
    meter.add_argument("--power-model", metavar="FILE", help="from `tunebook calibrate`")
    meter.add_argument("--idle-watts", type=float, metavar="W", help="(default: read before the first run)")
    if not cluster:
        parser.set_defaults(nodes=None, ssh=None)
        return
    meter.add_argument("--nodes", metavar="HOSTS", help="meter these workers over ssh instead, as in node1,node2")
    meter.add_argument("--ssh", metavar="COMMAND", help="that reaches them, with any options (default: ssh)")


def _add_job_options(parser: argparse.ArgumentParser) -> None:
    job = parser.add_argument_group("the job")
    job.add_argument(
        "command", nargs="*", help="after --: spark-submit ... or hadoop jar ..., with {trial} in its output"
    )
    job.add_argument("--job", metavar="NAME", help="a bundled job instead; see `tunebook jobs`")
    job.add_argument("--size", default="small", help="of a bundled job: tiny, brief, small (default) or large")
    job.add_argument("--cluster", help="runs a bundled job there: yarn, or spark://HOST:PORT")
    job.add_argument("--space", metavar="FILE", help="a TOML file of knobs, or gunther (default: fits the job)")
    safety = parser.add_argument_group("safety")
    safety.add_argument("--safe-to-rerun", action="store_true", help="accept a command that has no {trial}")
    safety.add_argument(
        "--timeout", metavar="DURATION", help="a longer run is hung (default: 10 baselines, 5min or more)"
    )
    safety.add_argument("--tune-output-compression", action="store_true", help="MapReduce: may compress the output")
    safety.add_argument("--tune-single-reducer", action="store_true", help="MapReduce: may split one reducer's file")
    _add_meter_options(parser)


def _add_tune_options(tune: argparse.ArgumentParser) -> None:
    _add_job_options(tune)
    search = tune.add_argument_group("the search")
    search.add_argument("--study", metavar="FOLDER", help="where to keep it, and resume it from (default: study-JOB)")
    search.add_argument("--trials", type=int, metavar="N", help="runs, the baseline too (default: while they pay)")
    search.add_argument("--time", metavar="DURATION", help="time to spend, confirmation included, such as 2h")
    search.add_argument("--history", action="append", metavar="PATH", help="a related study or table; may be repeated")
    search.add_argument("--replay", metavar="TABLE", help="search a recording or a CSV, and run no job")
    search.add_argument("--method", help="bayes (default), gunther, random, or another in docs/search.md")
    search.add_argument("--seed", type=int, metavar="N", help="(default: 0)")
    search.add_argument("--pairs", type=int, metavar="N", help="pairs of confirmation runs (default: 6)")
    search.add_argument("--no-report", action="store_true", help="do not write report.html")
    _add_goal_options(tune)


def _add_run_options(run: argparse.ArgumentParser) -> None:
    run.add_argument("command", nargs="*", help="after --: spark-submit ... or hadoop jar ..., as it runs today")
    run.add_argument("--study", required=True, metavar="FOLDER", help="where to keep what it learns")
    run.add_argument("--space", metavar="FILE", help="a TOML file of knobs (default: fits the job)")
    _add_goal_options(run)
    _add_meter_options(run)


def _add_goal_options(parser: argparse.ArgumentParser) -> None:
    goal = parser.add_argument_group("the goal")
    goal.add_argument("--objective", help="time (default), cost, energy, edp or ed2p")
    goal.add_argument("--deadline", metavar="DURATION", help="a slower configuration cannot win")
    goal.add_argument("--core-price", type=float, metavar="PRICE", help="of one core for an hour")
    goal.add_argument("--gb-price", type=float, metavar="PRICE", help="of one GB of memory for an hour")


def _add_record_options(record: argparse.ArgumentParser) -> None:
    record.add_argument("--output", required=True, metavar="FOLDER", help="where to keep it, and resume it from")
    record.add_argument("--points", type=int, metavar="N", help="configurations to run (default: the whole space)")
    record.add_argument("--repeats", type=int, metavar="N", help="further runs of the best tenth (default: 3)")
    record.add_argument("--seed", type=int, metavar="N", help="of the points and their order (default: 0)")
    _add_job_options(record)


def _add_colocate_options(colocate: argparse.ArgumentParser) -> None:
    colocate.add_argument("queue", help="a CSV with the columns command and, if you like, name and colocate (1 or 0)")
    colocate.add_argument("--run", action="store_true", help="run each job once, or resume (default: print the plan)")
    colocate.add_argument("--again", action="store_true", help="start the queue anew, with the profiles that it has")
    colocate.add_argument("--retry", action="store_true", help="also take the jobs that failed or were interrupted")
    colocate.add_argument("--folder", help="of the profiles, progress and logs (default: QUEUE-colocate, beside it)")
    colocate.add_argument("--policy", help="window (default), or paper for A+ Tuning's Algorithm 1")
    colocate.add_argument("--model", help="contention (default), or mlp for A+ Tuning's")
    colocate.add_argument("--frequency", action="store_true", help="may lower the whole machine's, through cpufreq")
    _add_meter_options(colocate, cluster=False)


def _add_reproduce_options(reproduce: argparse.ArgumentParser) -> None:
    reproduce.add_argument("--output", required=True, metavar="FOLDER", help="a new one, or an earlier reproduction's")
    reproduce.add_argument("--paper", help="gunther or a-plus (default: both)")
    reproduce.add_argument("--seeds", type=int, metavar="N", help="of each search and model (default: 20)")
    reproduce.add_argument("--data", metavar="FOLDER", help="the recordings of an earlier --live (default: bundled)")
    live = reproduce.add_argument_group("fresh recordings")
    live.add_argument("--live", action="store_true", help="record into OUTPUT/data first, or resume; it takes hours")
    live.add_argument("--size", help="of the bundled jobs: tiny, brief (default), small or large")
    live.add_argument("--cluster", help="yarn runs Gunther's jobs there")
    live.add_argument("--points", type=int, metavar="N", help="configurations of each of those jobs (default: all)")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tunebook", description=toolkit.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, action: Any, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(action=action)
        return command

    inspect = add("inspect", _inspect, "say what is slow in a job's log, and what to try")
    inspect.add_argument("path", help="an event log, job history, console text, settings file, zip or folder")
    inspect.add_argument("--server", metavar="ADDRESS", help="a history server; the path is then an application's id")
    inspect.add_argument("--compare", metavar="PATH", help="a later run's log: what changed, and where the time went")
    inspect.add_argument("--executors", type=int, nargs="+", metavar="N", help="estimate the time at these counts")
    inspect.add_argument("--threshold", default="0.5", help="of Gunther's classes; auto finds it by clustering")
    inspect.add_argument("--json", dest="as_json", action="store_true", help="print JSON")
    inspect.add_argument("--csv", metavar="FILE", help="write a row for each job")
    inspect.add_argument("--report", metavar="FILE", help="write an HTML report")
    _add_tune_options(add("tune", _tune, "find a better configuration for a job, and confirm the gain"))
    _add_run_options(add("run", _run, "run a job exactly once, as cron would, and take one careful step with it"))
    _add_record_options(add("record", _record, "run a job at many configurations, and keep a table to replay"))
    report = add("report", _report, "write a study's report, or run any notebook, into one HTML file")
    report.add_argument("study", nargs="?", help="the study's folder")
    report.add_argument("--notebook", default="report", help="a shipped notebook's name, or a path")
    report.add_argument("--output", metavar="FILE", help="(default: STUDY/report.html)")
    report.add_argument("-p", "--parameter", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"))
    measure = add("measure", _measure, "run any command once, give its time and energy, and pass on its exit status")
    measure.add_argument("command", nargs="*", help="after --")
    measure.add_argument(
        "--json", dest="as_json", action="store_true", help="print JSON; its own output goes to stderr"
    )
    _add_meter_options(measure)
    calibrate = add("calibrate", _calibrate, "fit the power model to runs that a meter measured")
    calibrate.add_argument("runs", nargs="+", help="studies, or files of `tunebook measure --json` lines")
    calibrate.add_argument("--output", default="power-model.json", metavar="FILE", help="(default: %(default)s)")
    classify = add("classify", _classify, "say from one run whether a job is bound by compute, memory or I/O")
    classify.add_argument("command", nargs="*", help="after --; it runs once")
    classify.add_argument("--dstat", metavar="FILE", help="instead, a worker's CSV from dstat, dool or pcp-dstat")
    classify.add_argument("--cores", type=int, metavar="N", help="that the worker has")
    classify.add_argument("--perf", metavar="FILE", help="what `perf stat` printed there")
    _add_colocate_options(add("colocate", _colocate, "pair a queue's jobs and tune them together, for the lowest EDP"))
    _add_reproduce_options(add("reproduce", _reproduce, "test the two papers' claims, and write their figures"))
    copy = add("notebooks", _notebooks, "copy the notebooks into a folder, to open in JupyterLab")
    copy.add_argument("folder", nargs="?", default="notebooks", help="(default: %(default)s)")
    add("doctor", _doctor, "say what this machine can run and measure, and how to get the rest")
    add("jobs", _jobs, "list the bundled jobs")
    hadoop = add("hadoop", _hadoop, "`hadoop jar` and `hadoop classpath` with no Hadoop install, from pyspark's jars")
    hadoop.add_argument("words", nargs=argparse.REMAINDER)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    parsed, unknown = parser.parse_known_args(arguments)
    if unknown:
        # Only the first: the rest may be a command that lacks its `--`, passwords and all.
        parser.error(f"unrecognized argument {unknown[0].partition('=')[0]}. A job's command goes after `--`.")
    options = vars(parsed)
    # The job runs in a session of its own, so it ends with us only if we get to stop it.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        return options.pop("action")(**options) or 0
    except (TunebookError, OSError) as error:
        print(f"tunebook: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        how = "Run it without --again" if options.get("again") else "Run the same command again"
        resume = f" {how} to resume." * ("seed" in options or any(map(options.get, ("run", "live"))))
        print(f"\ntunebook: interrupted.{resume}", file=sys.stderr)
        return 130
