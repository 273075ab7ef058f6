"""The readers, on logs that this project's engines wrote."""

import gzip
import json
import os
import random
import struct
import subprocess
import sys
import zipfile
from compression import zstd
from pathlib import Path

import cramjam
import pytest

from toolkit import InputError, read_log
from toolkit.logs.read import read_one, scan_with
from toolkit.shipped import DATA


def plain(name):
    return zstd.decompress((DATA / "logs" / f"{name}.zstd").read_bytes())


SPARK, CONSOLE = plain("faults/spark-retries"), plain("bundled/mapreduce-kmeans")
LINES = SPARK.splitlines(keepends=True)


def blocks(data):
    return [data[i : i + 20_000] for i in range(0, len(data), 20_000)]


def lz4(data):
    pairs = [(bytes(cramjam.lz4.compress_block(block, store_size=False)), block) for block in blocks(data)]
    framed = [struct.pack("<8sBiii", b"LZ4Block", 0x25, len(a), len(b), 0) + a for a, b in pairs]
    return b"".join(framed) + struct.pack("<8sBiii", b"LZ4Block", 0x15, 0, 0, 0)


def snappy(data):
    packed = [bytes(cramjam.snappy.compress_raw(block)) for block in blocks(data)]
    return b"\x82SNAPPY\x00" + struct.pack(">ii", 1, 1) + b"".join(len(p).to_bytes(4) + p for p in packed)


CODECS = {
    "plain": bytes,
    "zstd": lambda data: b"".join(map(zstd.compress, blocks(data))),
    "gz": gzip.compress,
    "lz4": lz4,
    "snappy": snappy,
}


def read(data, name="log"):
    Path(name).write_bytes(data)
    return read_log(name)


def test_totals_equal_a_plain_sum_and_include_failed_tasks():
    ends = [event for event in map(json.loads, LINES) if event["Event"] == "SparkListenerTaskEnd"]
    (job,) = read(SPARK)
    assert (job.status, job.name, job.notes) == ("succeeded", "flaky", [])
    assert job.counters["executorRunTime"] == sum(event["Task Metrics"]["Executor Run Time"] for event in ends)
    assert (job.counters["numFailedTasks"], len(job.tasks), len(job.successful_tasks())) == (8, 12, 4)
    assert job.stages.executorRunTime.sum() == job.counters["executorRunTime"]
    assert list(job.executors.cores) == [2]


@pytest.mark.parametrize("codec", CODECS)
def test_every_codec_gives_the_same_job(codec):
    assert read(CODECS[codec](SPARK))[0].tasks.equals(read(SPARK)[0].tasks)


@pytest.mark.parametrize("codec", CODECS)
def test_a_log_cut_anywhere_gives_what_it_holds_and_says_so(codec):
    data, whole, rng = CODECS[codec](SPARK), read(SPARK)[0], random.Random(0)
    cuts = sorted(rng.randrange(len(data) // 2, len(data) - 150) for _ in range(25))
    jobs = [read(data[:cut])[0] for cut in cuts]
    assert all(job.status == "incomplete" and job.seconds is None and job.notes for job in jobs)
    assert all(list(job.tasks.task) == list(whole.tasks.task[: len(job.tasks)]) for job in jobs)
    assert [len(job.tasks) for job in jobs] == sorted(len(job.tasks) for job in jobs)
    assert len(jobs[-1].tasks) > 0


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("log", [SPARK, CONSOLE], ids=["spark", "console"])
def test_corruption_gives_one_clear_line_or_a_job_that_can_be_diagnosed(codec, log):
    from toolkit import diagnose

    rng = random.Random(1)
    for _ in range(15):
        data = bytearray(CODECS[codec](log))
        at = rng.randrange(len(data))
        data[at : at + rng.choice([1, 40])] = rng.randbytes(rng.choice([0, 1, 40]))
        try:
            assert all(finding.evidence for job in read(data) for finding in diagnose(job))
        except InputError as error:
            assert str(error).startswith("log: ")
            assert "\n" not in str(error)


@pytest.mark.parametrize("line", range(1, len(LINES) - 1, 7))
def test_damage_in_the_middle_names_its_line(line):
    with pytest.raises(InputError, match=f"log: line {line + 1} is damaged"):
        read(b"".join([*LINES[:line], LINES[line][:30] + b"\n", *LINES[line + 1 :]]))


def test_garbage_between_zstd_frames_is_damage_and_no_cut():
    with pytest.raises(InputError, match="damaged"):
        read(zstd.compress(SPARK[:9000]) + b"garbage" + zstd.compress(SPARK[9000:]))


def test_dropped_events_are_noted():
    (job,) = read(b"".join(line for line in LINES if b'"Task End Reason":{"Reason":"Success"}' not in line))
    assert "Events were dropped" in job.notes[0]


def test_what_a_log_lacks_is_missing():
    (job,) = read(SPARK.replace(b'"Executor CPU Time"', b'"Gone"'))
    assert "executorCpuTime" not in job.counters
    assert job.tasks.executorCpuTime.isna().all()


def test_a_vendors_event_may_reuse_a_field_name():
    (job,) = read(b"".join([*LINES[:5], b'{"Event":"com.vendor.Note","Timestamp":"noon"}\n', *LINES[5:]]))
    assert job.status == "succeeded"


def write_parts(folder, names):
    Path(folder).mkdir()
    size = -(-len(LINES) // len(names))
    for i, name in enumerate(names):
        data = b"".join(LINES[i * size : (i + 1) * size])
        Path(folder, name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


@pytest.mark.parametrize(
    "names",
    [
        [f"events_{number}_app" for number in range(1, 12)],
        ["eventlog-2026-06-15--15-00.gz", "eventlog-2026-06-15--16-00.gz", "eventlog"],
    ],
)
def test_rolling_logs_are_read_in_order_also_from_a_zip(names):
    write_parts("app", names)
    Path("app/appstatus_app").touch()
    with zipfile.ZipFile("app.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/app/._eventlog", b"\0\5")
        for file in Path("app").iterdir():
            archive.write(file)
    for path in ("app", "app.zip"):
        (job,) = read_log(path)
        assert (job.status, job.notes) == ("succeeded", [])
        assert job.tasks.equals(read(SPARK)[0].tasks)


def test_missing_and_compacted_parts_are_noted():
    write_parts("app", ["events_1_app", "events_2_app.compact", "events_4_app"])
    Path("app/events_2_app").write_text("replaced by the compacted part")
    notes = " ".join(read_log("app")[0].notes)
    assert "compacted" in notes
    assert "numbers 2, 4" in notes


def test_each_attempt_is_a_job_and_the_last_is_the_one():
    Path("logs").mkdir()
    for attempt in (1, 2):
        mark = f'"App Attempt ID":"{attempt}","App Name"'.encode()
        Path(f"logs/app_{attempt}").write_bytes(SPARK.replace(b'"App Name"', mark))
    assert [job.attempt for job in read_log("logs")] == ["1", "2"]
    assert read_one("logs").attempt == "2"


def test_many_logs_are_read_in_other_processes_with_the_same_result(monkeypatch):
    def outline(job):
        return os.getpid(), job.path, job.counters, job.settings, job.tasks.to_csv()

    logs = sorted(DATA.glob("logs/bundled/*"))
    for folder, own in {"first": logs[:6], "second": logs[-6:]}.items():  # The workers of the first are used again.
        Path(folder).mkdir()
        monkeypatch.chdir(folder)
        for log in own:
            log.copy_into(".")
        Path("empty").touch()
        monkeypatch.setattr("toolkit.logs.read.MANY_LOGS", 100)
        problem, *here = scan_with(".", outline)
        monkeypatch.setattr("toolkit.logs.read.MANY_LOGS", 2)
        same_problem, *there = scan_with(".", outline)
        assert str(problem) == str(same_problem) == "empty: the file is empty."
        assert [job[1:] for job in here] == [job[1:] for job in there]
        assert (there[0][0] != os.getpid()) == (os.process_cpu_count() > 1)


def test_other_processes_run_no_script_from_the_users_folder():
    Path("queue.py").write_text("raise SystemExit('mine')")
    script = "import os, toolkit.parallel as p; print(*p.spread(abs, [-1, -2]), os.getenv('PYTHONSAFEPATH'))"
    assert subprocess.check_output([sys.executable, "-P", "-c", script], text=True) == "1 2 None\n"


def test_one_bad_file_does_not_stop_a_folder():
    Path("logs").mkdir()
    for name, data in {"a": SPARK, "b": b"", "c": CONSOLE, "spark-defaults.conf": b"spark.a 1"}.items():
        Path("logs", name).write_bytes(data)
    Path("logs/again").symlink_to(".")
    with pytest.warns(UserWarning, match="logs/b: the file is empty"):
        assert [job.engine for job in read_log("logs")] == ["spark"] + ["mapreduce"] * 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"Dear diary", "unknown format"),
        (b'{"some": "json"}', "unknown format"),
        (bytes(range(256)), "unknown format"),
        (b"ZV\x01abc", "lzf"),
        (b"PK\x03\x04 and no more", "zip"),
        ("Counters: 1".encode("utf-16"), "UTF-16"),
        (b"<configuration><property>", "damaged XML"),
    ],
)
def test_other_files_are_refused(data, message):
    with pytest.raises(InputError, match=f"log: .*{message}"):
        read(data)


def test_bombs_and_endless_lines_are_refused():
    with pytest.raises(InputError, match="unpacks past the limit"):
        read(zstd.compress(SPARK) + zstd.compress(LINES[-2] * 100_000) * 1000)
    with pytest.raises(InputError, match="a line is longer"):
        read(LINES[0] + b"x" * (65 << 20))
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log", bytes(80 << 20))
    with pytest.raises(InputError, match="unpacks past the limit"):
        read_log("bomb.zip")


def test_a_console_holds_several_jobs_with_their_tasks():
    jobs = read(CONSOLE)
    assert [job.status for job in jobs] == ["succeeded"] * 3
    for job in jobs:
        assert job.counters["MAP_INPUT_RECORDS"] == job.tasks.MAP_INPUT_RECORDS.sum() == 800_000
        assert list(job.stages.tasks) == [8, 1]
        assert job.seconds > 0


PASTE = CONSOLE[CONSOLE.rindex(b"mapreduce.Job: Counters: ") :]


@pytest.mark.parametrize(
    "paste",
    [
        b"My job is slow, x=1:\n```\n" + PASTE + b"```\nretries=3\n",
        b"\xef\xbb\xbf" + PASTE.replace(b"\n", b"\r\n\r\n"),
        PASTE.replace(b"\t", b""),
        PASTE.replace(b"\t", b"  ").replace(b" ", "\xa0".encode()),
        PASTE.replace(b"\n", b"\n> "),
        PASTE.replace(b"\n", b"\n[2027-01-05 01:00:00,001] {subprocess.py:93} INFO - "),
        PASTE.replace(b"\n", b"\n27/01/05 01:00:00 INFO mapred.JobClient: "),
        PASTE.partition(b"\n")[2],
        PASTE.replace(b"=800000", b"=800,000"),
    ],
)
def test_counters_as_people_paste_them(paste):
    (job,) = read(paste)
    assert job.counters == read(CONSOLE)[-1].counters
    assert (job.status, job.seconds) == ("unknown", None)


def test_a_cut_paste_says_so_and_keeps_no_half_number():
    (job,) = read(PASTE[: PASTE.index(b"Map input records=") + 21])
    assert "cut short" in job.notes[0]
    assert "MAP_INPUT_RECORDS" not in job.counters


def test_settings_files_with_old_names_and_no_secrets():
    conf = b"# note\r\nspark.a=1\nspark.a : 2 # kept\nspark.b x\\\n  y\nspark.hadoop.fs.s3a.secret.key abc123\n"
    assert read(conf)[0].settings == {
        "spark.a": "2 # kept",
        "spark.b": "xy",
        "spark.hadoop.fs.s3a.secret.key": "<secret>",
    }
    xml = """<?xml version="1.0" encoding="UTF-8"?><configuration>
    <property><name>io.sort.mb</name><value>200</value><final>true</final></property>
    <property><name>mapreduce.task.io.sort.mb</name><value>50</value></property></configuration>"""
    assert read(xml.encode())[0].settings == {"mapreduce.task.io.sort.mb": "200"}
