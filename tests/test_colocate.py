"""Queues of real processes."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from conftest import TUNEBOOK

import toolkit
from toolkit.cli import main
from toolkit.colocate import baselines, recording, tables
from toolkit.colocate.api import edp_model
from toolkit.colocate.journal import Journal
from toolkit.colocate.queue import read_queue
from toolkit.colocate.setting import DEFAULT, PairSetting, Setting, free_properties
from toolkit.colocate.together import Member, run_together
from toolkit.engines.base import Launch
from toolkit.engines.from_command import engine_for
from toolkit.engines.plain import Plain
from toolkit.errors import InputError
from toolkit.nodes import frequency, local
from toolkit.nodes.process import stop_processes
from toolkit.views import widgets
from toolkit.views.style import PLOT_MIME

two_cores = pytest.mark.skipif(local.cores() < 2, reason="it takes two cores")


def job(name, script="sleep 0.3", **columns):
    return {"name": name, "command": shlex.join(["sh", "-c", f"echo {name} >> ran; {script}"]), **columns}


def save(*jobs):
    pd.DataFrame(jobs).to_csv("queue.csv", index=False)


def run(**options):
    return toolkit.run_queue("queue.csv", say=None, **options)


def ran():
    return sorted(Path("ran").read_text().split()) if Path("ran").exists() else []


def turns(schedule):
    return ["".join(sorted(entry.name for entry in turn.entries)) for turn in schedule.turns]


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    "text",
    [
        'name,command,colocate\na,"echo 1,2",1\nb,true,0\n',
        "\ufeffNightly jobs;;\r\n;;\r\nJob ; COMMAND;Co-Flag;\r\na;echo 1,2;yes;\r\n;;\r\nb; true ;FALSE;\r\n",
        "command\tnotes\tApplication\tShare\necho 1,2\tslow\ta\n# later\ntrue\t\tb\t0.0\n",
    ],
)
def test_a_queue_reads_the_same_however_it_was_saved(text):
    Path("queue.csv").write_text(text, newline="")
    jobs = [(job.name, job.words, job.may_share) for job in read_queue("queue.csv")]
    assert jobs == [("a", ["echo", "1,2"], True), ("b", ["true"], False)]


def test_one_column_is_enough():
    Path("queue.csv").write_text("Command\nspark-submit --py-files a,b etl.py 'x;y'\nSpark/SVM\n")
    assert [(job.name, job.size) for job in read_queue("queue.csv")] == [("etl", ""), ("spark/svm", "small")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,cmd\na,true", "no header row with a column named 'command'"),
        ("command,name\n", "has 0"),
        ("command,flag\ntrue,2", "line 2: the flag '2'"),
        ("command,colcate\ntrue,0", "'colcate' may hold flags"),
        ("command,flag,share\ntrue,0,1", "mean the same"),
        ("name,command\na,", "has no command"),
        ("name,command\na,echo 1,2", "3 fields"),
        ("command\necho 1 >out", "no shell"),
        ('command\necho "$HOME"', "no shell"),
        ("command\necho \u201ca b\u201d", "curly quote"),
        ('name,command\na,"true\nb,false', "not closed"),
        ("command\ntrue\ntrue", "twice"),
        ("command,size\nspark/svm,huge", "Unknown size"),
        ("command\nsh -c 'touch ran'\nspark/svn", "neither a program nor a bundled job"),
    ],
)
def test_a_bad_queue_is_refused_before_anything_runs(text, message, capsys):
    Path("queue.csv").write_text(text)
    assert main(["colocate", "queue.csv", "--run"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("ran").exists()


def test_unknown_jobs_run_alone_once_and_share_the_next_time(capsys):
    save(job("a"), job("b", colocate=0), job("c"))
    assert main(["colocate", "queue.csv"]) == 0
    assert "a, alone: it has no profile" in capsys.readouterr().out
    assert list(Path().iterdir()) == [Path("queue.csv")]
    assert turns(run()) == ["a", "b", "c"]
    assert "3 of 3 jobs have finished. Pass --again" in run().summary
    assert ran() == list("abc")
    assert turns(plan := toolkit.plan_queue("queue.csv", again=True)) == ["ac", "b"]
    assert main(["colocate", "queue.csv", "--run", "--again"]) == 0
    said = capsys.readouterr().out
    assert all(words in said for words in ("a + c", "predicted", "observed", "Energy is m", "Frequency is left out"))
    assert ran() == list("aabbcc")
    assert plan.gain() > 0.3
    (learned,) = Journal(Path("queue-colocate")).examples
    assert 0.3 <= learned.result.cost.seconds < 0.6


def test_a_name_shares_its_profile_within_one_queue_given_from_python():
    rows = [job("a", f"sleep 0.3{n}") for n in range(3)]
    done = toolkit.run_queue(rows, folder="kept", say=None)
    assert turns(done) == ["a", "aa"]
    assert done.gain(observed=True) > 0.3
    assert done.table.predicted_seconds.notna().tolist() == [False, True, True]


def test_a_profile_from_another_meter_is_not_used():
    save(job("a"), job("b"))
    run()
    meter = toolkit.best_meter(power_model=toolkit.PowerModel(100, 200, "a test"))
    assert turns(toolkit.plan_queue("queue.csv", again=True, meter=meter)) == ["a", "b"]


def test_a_failure_hurts_no_partner_and_is_rerun_only_on_request():
    save(job("a", "sleep 0.3; touch whole"), job("b", "test -e break && kill -9 0; sleep 0.3"), job("c", colocate=0))
    run()
    Path("break").touch()
    Path("whole").unlink()
    done = run(again=True)
    assert (turns(done), done.ok) == (["ab", "c"], False)
    assert done.table.status.tolist() == ["succeeded", "failed", "succeeded"]
    assert Path("whole").exists()
    assert not Journal(Path("queue-colocate")).examples
    assert main(["colocate", "queue.csv", "--run"]) == 1
    Path("break").unlink()
    assert run(retry=True).ok
    assert ran() == list("aabbbcc")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_resumed_queue_runs_no_job_twice(number):
    jobs = [job("a"), job("b", "test -e slow && sleep 60; sleep 0.3"), job("c", colocate=0)]
    save(*jobs)
    run()
    Path("slow").touch()
    with subprocess.Popen([*TUNEBOOK, "colocate", "queue.csv", "--run", "--again"]) as tuner:
        until(lambda: (journal := Journal(Path("queue-colocate"))).passes == 2 and journal.ended)
        with pytest.raises(toolkit.TunebookError, match="Another process"):
            run()
        tuner.send_signal(number)
    if number == signal.SIGKILL:
        with pytest.raises(toolkit.TunebookError, match="still running"):
            run()
        assert any([stop_processes(s.launch) for s in Journal(Path("queue-colocate")).started.values()])  # noqa: C419
        with Path("queue-colocate/queue.jsonl").open("a") as torn:
            torn.write('{"type": "en')
    save(*reversed(jobs), job("d"))
    done = run()
    assert turns(done) == ["c", "d"]
    assert "b was interrupted" in done.summary
    assert ran() == list("aabbccd")


def test_no_secret_is_stored_or_shown(capsys):
    save({"command": "sh -c 'echo $0 $1; exit 1' --password hunter2222"})
    main(["colocate", "queue.csv", "--run"])
    stored = "".join(file.read_text() for file in Path("queue-colocate").rglob("*") if file.is_file())
    assert "--password <secret>" in stored
    assert "hunter2222" not in stored + capsys.readouterr().out


@two_cores
def test_cores_are_real_cpu_sets_and_the_pair_is_metered_as_one():
    code = "import os, sys, time; open(sys.argv[1], 'w').write(str(sorted(os.sched_getaffinity(0)))); time.sleep(1)"
    members = [Member(Plain([sys.executable, "-c", code, name]), Launch()) for name in "ab"]
    meter = toolkit.best_meter(watts_command="echo 100", idle_watts=0)
    outcome = run_together(members, PairSetting(Setting(), Setting(0.5)), meter)
    cpus = sorted(os.sched_getaffinity(0))
    assert [json.loads(Path(name).read_text()) for name in "ab"] == [cpus, cpus[-round(len(cpus) / 2) :]]
    assert outcome.seconds < sum(run.seconds for run in outcome.runs) * 0.75
    assert outcome.cost.joules == pytest.approx(100 * outcome.seconds, rel=0.02)


@pytest.fixture
def limit(monkeypatch):
    """The kernel's files for cores that share one policy."""
    (policy := Path("cpu/cpufreq/policy0").absolute()).mkdir(parents=True)
    (policy / "scaling_min_freq").write_text("1400000\n")
    (policy / "scaling_max_freq").write_text("2000000\n")
    for cpu in os.sched_getaffinity(0):
        Path(f"cpu/cpu{cpu}").mkdir()
        Path(f"cpu/cpu{cpu}/cpufreq").symlink_to(policy)
    monkeypatch.setattr(frequency, "CPUS", Path("cpu"))
    return policy / "scaling_max_freq"


def test_the_frequency_is_lowered_for_a_pair_and_put_back(limit):
    assert frequency.frequency_shares() == [1, 0.8]
    member = Member(Plain(["sh", "-c", f"cp {limit} seen; exit 1"]), Launch())
    run_together([member], PairSetting(frequency=0.8), toolkit.best_meter())
    assert (Path("seen").read_text(), limit.read_text()) == ("1600000\n", "2000000\n")
    save(job("a"))
    assert "Pass --frequency" in toolkit.plan_queue("queue.csv").summary
    assert "Frequency" not in toolkit.plan_queue("queue.csv", frequency=True).summary


def test_the_frequency_is_put_back_after_kill_9(limit):
    code = "from toolkit.nodes import frequency as f\nf.CPUS = f.Path('cpu')\nwith f.held_to(0.8): input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as tuner:
        until(lambda: limit.read_text() == "1600000\n")
        tuner.kill()
    until(lambda: limit.read_text() == "2000000\n")


def test_a_recording_resumes_and_answers_for_every_baseline(monkeypatch):
    def engines():
        return [Plain(["sleep", seconds]) for seconds in ("0.1", "0.12")]

    def stop_early(line):
        if line.startswith("turn  4"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recording.record_pair(*engines(), size="tiny", use="test", output="pair", say=stop_early)
    begun = Path("pair/turns.jsonl").read_text()
    with pytest.raises(InputError, match="not complete"):
        tables.PairTable("pair")
    table = recording.record_pair(*engines(), size="tiny", use="test", output="pair")
    assert Path("pair/turns.jsonl").read_text().startswith(begun)
    assert len(table.repeats[DEFAULT]) >= 3
    ratios = baselines.compare(edp_model(), table, tables.pair_tables("training"))
    assert ratios.loc[baselines.APART, "co-location"] > 2
    assert ratios.loc["CL_Default", "co-location"] == 1
    assert ratios.whole.tolist() == pytest.approx((ratios["co-location"] * ratios.tuning).tolist())


@pytest.mark.engine
@two_cores
def test_real_engines_take_their_knobs_side_by_side(count, monkeypatch):
    monkeypatch.setenv("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1")
    engines = toolkit.bundled("spark/wordcount", size="tiny"), engine_for(count())
    meter = toolkit.best_meter()
    runs = run_together([Member(engine, Launch()) for engine in engines], DEFAULT, meter).runs
    free = [free_properties(engine, run) for engine, run in zip(engines, runs, strict=True)]
    assert len(free[0]) == 3
    assert "mapreduce.job.reduces" not in free[1]  # More would write more files.
    knobs = Setting(0.5, memory_gb=4, partitions=2, block_mb=8)
    members = [Member(engine, Launch(), names) for engine, names in zip(engines, free, strict=True)]
    spark, hadoop = run_together(members, PairSetting(knobs, knobs), meter).runs
    assert (spark.status, hadoop.status, spark.ineffective, hadoop.ineffective) == ("succeeded", "succeeded", {}, {})
    assert (spark.cores, spark.settings["spark.driver.memory"]) == (round(local.cores() / 2), "4g")
    assert hadoop.settings["mapreduce.input.fileinputformat.split.maxsize"] == str(8 << 20)
    assert free_properties(engines[0], spark) == []  # What a job's log shows as set is its owner's choice.


def test_the_bundled_tables_are_whole_and_no_test_job_is_trained_on():
    trained = {name for table in tables.pair_tables("training") for name in table.about.jobs}
    assert trained and not trained & {"spark-linearr", "spark-pca", "spark-svm", "spark-kmeans"}
    for table in tables.pair_tables():
        assert len(table.results) == recording.SETTINGS[table.about.use]
        assert tables.database([table]).edp.iloc[0] == 1


def test_the_essay_runs_and_its_widgets_redraw():
    save(job("<b>a"))
    assert main(["report", "--notebook", "colocation", "-p", "queue", "queue.csv"]) == 0
    page = Path("colocation.html").read_text()
    assert "The plan: " in page and "&lt;b&gt;a, alone" in page
    recorded, model = tables.pair_tables(), edp_model()
    controls, output = widgets.explore_pairs(recorded, model).children
    controls.children[0].index = 1
    assert output.outputs[0]["data"][PLOT_MIME]["layout"]["title"]["text"].startswith(recorded[1].name)
    controls, output = widgets.explore_queue(tables.recorded_queue(recorded), model).children
    controls.children[0].value, controls.children[1].value = "paper", 3
    bars = output.outputs[0]["data"][PLOT_MIME]["data"]
    assert {bar["name"]: len(bar["y"]) for bar in bars} == {"shares": 2, "alone": 1}
