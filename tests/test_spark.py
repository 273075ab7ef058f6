import subprocess
from compression import zstd
from pathlib import Path

import pytest
from conftest import JOBS, TUNEBOOK, processes_of

from toolkit import Study, TunebookError, tune
from toolkit.engines.base import Launch
from toolkit.engines.from_command import engine_for

pytestmark = pytest.mark.engine
ETL = [str(JOBS / "etl.py"), "out/{trial}"]
SPACE = """[knobs]
"spark.sql.shuffle.partitions" = [2, 8]
"spark.executor.memory" = ["1g", "2g"]
"spark.memory.fraction" = [0.55, 0.7]
"""


def test_overridden_and_ignored_knobs_stop_the_study_and_no_secret_is_kept(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "TokenFromEnvironment5")
    Path("space.toml").write_text(SPACE)
    secrets = ["--password", "ArgumentPass3", "TokenFromEnvironment5"]
    command = ["spark-submit", "--master", "local[2]", "--conf", "spark.x.url=ftp://me:FlagPass8@host", *ETL, *secrets]
    done = subprocess.run([*TUNEBOOK, "tune", "--space", "space.toml", "--", *command], capture_output=True, text=True)
    assert done.returncode == 1
    assert "No knob takes effect" in done.stderr
    assert Study("study-etl").left_out == {
        "spark.sql.shuffle.partitions": "the job sets it to 3",
        "spark.executor.memory": "a local master ignores it",
        "spark.memory.fraction": "the job sets it to 0.55",
    }
    report = subprocess.run([*TUNEBOOK, "report", "study-etl"], capture_output=True, text=True)
    files = [file for file in Path("study-etl").rglob("*") if file.is_file()]
    stored = b"".join(zstd.decompress(f.read_bytes()) if f.suffix == ".zstd" else f.read_bytes() for f in files)
    everything = stored.decode() + done.stdout + done.stderr + report.stderr
    assert "SparkListenerTaskEnd" in everything
    assert Path("study-etl/report.html") in files
    assert "connecting with <secret> and --password <secret> <secret>" in everything
    for secret in ("AzureKeyInCode", "UrlPassInCode", "FlagPass", "ArgumentPass", "TokenFromEnvironment"):
        assert secret not in everything


def test_a_run_takes_the_settings_and_listens_on_loopback():
    hostile = "$(touch hacked); `touch hacked`"
    engine = engine_for(["spark-submit", "--driver-memory", "1g", *ETL])
    run = engine.run({"spark.driver.memory": "2g", "spark.test.note": hostile, "spark.shuffle.compress": False})
    assert (run.status, run.input_records, run.output_records) == ("succeeded", 1000, 10)
    assert run.ineffective == {"spark.sql.shuffle.partitions": "the job sets it to 3"}
    assert (run.settings["spark.test.note"], run.settings["spark.shuffle.compress"]) == (hostile, "false")
    assert run.settings["spark.driver.host"] in ("localhost", "127.0.0.1")
    assert run.gb_seconds == pytest.approx(2 * run.seconds)
    assert not Path("hacked").exists()


def test_a_capped_run_leaves_no_process():
    Path("slow.py").write_text(
        "import time, pyspark\npyspark.SparkContext().range(2).foreach(lambda i: time.sleep(600))"
    )
    run = engine_for("spark-submit slow.py {trial}").run({}, 10, launch=Launch("test-capped"))
    assert run.status == "capped"
    assert not processes_of("test-capped")


def test_a_run_stopped_before_its_log_has_an_event_is_still_an_outcome():
    Path("spark-submit").write_text(
        '#!/bin/sh\ntouch "${TMPDIR:-/tmp}/tunebook-$TUNEBOOK_LAUNCH/events/app"\nsleep 600\n'
    )
    Path("spark-submit").chmod(0o755)
    assert engine_for("./spark-submit etl.py {trial}").run({}, 0.5).status == "capped"


def test_a_failing_baseline_stops_with_the_jobs_error():
    Path("broken.py").write_text("raise KeyError('no such column')")
    with pytest.raises(TunebookError, match="own settings: KeyError: 'no such column'"):
        tune("spark-submit broken.py {trial}", say=None)


def test_a_wrapper_that_returns_before_its_job_is_refused():
    Path("spark-submit").write_text("#!/bin/sh\nsleep 600 &\n")
    Path("spark-submit").chmod(0o755)
    with pytest.raises(TunebookError, match="returned before its job ended"):
        tune("./spark-submit etl.py {trial}", say=None)
