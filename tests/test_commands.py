import shlex
import zipfile
from pathlib import Path

import pytest

from toolkit import InputError, Run, Space
from toolkit.engines.from_command import engine_for
from toolkit.engines.hadoop_command import HadoopCommand
from toolkit.engines.spark_command import SparkCommand
from toolkit.logs.configs import format_properties, format_xml, read_properties, read_xml

BASELINE = Run(status="succeeded", seconds=1)


@pytest.mark.parametrize(
    ("flags", "knob", "start"),
    [
        ("--executor-memory 4G", "spark.executor.memory", "4G"),
        ("--executor-memory=4096", "spark.executor.memory", "4g"),
        ("--num-executors 7 --conf spark.executor.instances=3", "spark.executor.instances", "7"),
        ("--executor-cores 3", "spark.executor.cores", "3"),
        ("--driver-memory 2g", "spark.driver.memory", "2g"),
        ("-c spark.a=1 --conf=spark.a=2", "spark.a", "2"),
    ],
)
def test_a_winning_flag_is_replaced_and_is_the_start(flags, knob, start):
    engine = engine_for(f"spark-submit -v --master yarn {flags} etl.py --executor-cores 9 out/{{trial}}")
    assert engine.start_value(knob, BASELINE) == start
    after = f"spark-submit -v --master yarn --conf {knob}=new etl.py --executor-cores 9 'out/{{trial}}'"
    assert engine.command({knob: "new"}) == after


def make_jar(manifest="", main=b""):
    with zipfile.ZipFile("job.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", manifest)
        jar.writestr("a/Main.class", main)


@pytest.mark.parametrize(
    ("manifest", "main", "before", "after"),
    [
        ("", b"", "Main in out", "Main -D k=1 in out"),
        ("", b"", "Main -Dk=0 -files f -D j=2 in -Dk=9", "Main -files f -D j=2 -D k=1 in -Dk=9"),
        ("", b"", "Main sub -D j=2 in", "Main sub -D j=2 -D k=1 in"),
        ("Main-Class: a.Ma\r\n in\r\n", b"", "-input in", "-D k=1 -input in"),
        ("Main-Class: a.Main\n", b"org/apache/hadoop/util/ProgramDriver", "sort in out", "sort -D k=1 in out"),
    ],
)
def test_hadoop_settings_go_before_the_jobs_arguments(manifest, main, before, after):
    make_jar(manifest, main)
    command = HadoopCommand(f"hadoop --config c jar job.jar {before}".split())
    assert shlex.join(command.with_settings({"k": "1"})) == f"hadoop --config c jar job.jar {after}"


def test_an_old_hadoop_name_is_replaced_too():
    make_jar()
    engine = engine_for("hadoop jar job.jar Main -D mapred.reduce.tasks=4 {trial}")
    assert engine.start_value("mapreduce.job.reduces", BASELINE) == "4"
    assert (
        engine.command({"mapreduce.job.reduces": 8}) == "hadoop jar job.jar Main -D mapreduce.job.reduces=8 '{trial}'"
    )
    with pytest.raises(InputError, match="changes the job's answer"):
        engine.check_space(Space({"mapred.reduce.tasks": [0, 2]}))


@pytest.mark.parametrize("command", ["etl.py in out", "--name run-{trial} etl.py in out", "{trial}.py out"])
def test_rerunning_needs_trial_in_the_jobs_own_arguments(command):
    with pytest.raises(InputError, match="--safe-to-rerun"):
        engine_for(f"spark-submit {command}")
    assert "real output" in engine_for(f"spark-submit {command}", safe_to_rerun=True).warnings()[0]


@pytest.mark.parametrize(
    "flags",
    [
        "--master spark://host:7077 --deploy-mode cluster",
        "--master yarn --deploy-mode cluster --conf spark.yarn.submit.waitAppCompletion=false",
        "--master k8s://host --properties-file detached.conf",
    ],
)
def test_a_submission_that_returns_early_is_refused(flags):
    Path("detached.conf").write_text(
        "spark.submit.deployMode cluster\nspark.kubernetes.submission.waitAppCompletion=false"
    )
    with pytest.raises(InputError, match="returns before its job ends"):
        engine_for(f"spark-submit {flags} etl.py {{trial}}")


@pytest.mark.parametrize(
    ("output", "traits", "allowed"), [("{trial}", ["local"], True), ("{trial}", [], False), ("out", ["local"], False)]
)
def test_caps_need_trial_and_a_local_master(output, traits, allowed):
    engine = engine_for(f"spark-submit etl.py {output}", safe_to_rerun=True)
    assert engine.may_stop(Run(status="succeeded", seconds=1, traits=traits)) is allowed


@pytest.mark.parametrize(
    "command", ["", "python etl.py {trial}", "spark-submit --master yarn", "hadoop fs -ls {trial}"]
)
def test_other_commands_are_refused(command):
    with pytest.raises(InputError):
        engine_for(command)


def test_a_knob_that_holds_a_secret_is_refused():
    engine = engine_for("spark-submit --driver-java-options -Ddb.password=hunter22 etl.py {trial}")
    with pytest.raises(InputError, match="holds a secret"):
        engine.check_space(Space({"spark.driver.extraJavaOptions": ["-XX:+UseG1GC"]}))


def test_the_default_space_fits_the_master():
    def knobs(flags, *traits):
        engine = engine_for(f"spark-submit {flags} etl.py {{trial}}")
        settings = SparkCommand(f"spark-submit {flags} etl.py".split()).settings()
        return engine.default_space(Run(status="succeeded", seconds=1, settings=settings, traits=list(traits))).knobs

    local, yarn = knobs("--master local[2]", "local", "sql"), knobs("--master yarn --executor-memory 4g")
    assert "spark.driver.memory" in local
    assert not any(name.startswith("spark.executor") for name in local)
    assert yarn["spark.executor.memory"].levels == ("2g", "3g", "4g")
    assert "spark.executor.instances" in yarn
    assert not any(name.startswith("spark.sql") for name in yarn)


@pytest.mark.parametrize(("write", "read"), [(format_properties, read_properties), (format_xml, read_xml)])
def test_saved_settings_read_back(write, read):
    settings = {"a.b": "x <y> & \\z", "c": "two\nlines", "d": "é=#1"}
    Path("file").write_text(write(settings))
    assert read(Path("file")) == settings
