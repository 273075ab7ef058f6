import toolkit
from toolkit.classify.advice import advise
from toolkit.classify.digest import add_digest
from toolkit.engines.presets import MAP_COMPRESSION, MAP_SLOTS, OUTPUT_COMPRESSION, REDUCES, SORT_MB
from toolkit.shipped import DATA
from toolkit.study import racing

PARTITIONS = "spark.sql.shuffle.partitions"


def run_of(name):
    logs = toolkit.read_log(DATA / f"logs/{name}.zstd")
    run = toolkit.Run(status="succeeded", seconds=sum(log.seconds for log in logs) + 2, cores=2, traits=["local"])
    run.counters = logs[0].counters
    add_digest(run, logs)
    return run


def by_knob(run, config, **options):
    return {advice.knob: advice for advice in advise(run, config, **options)}


def test_a_digest_is_small_and_keeps_the_findings():
    run = run_of("faults/spark-tiny-tasks")
    widest = max(run.stages, key=lambda stage: stage.tasks)
    assert (widest.tasks, len(widest.task_seconds)) == (1500, 21)
    assert sum(stage.seconds for stage in run.stages) < run.seconds
    assert run.findings[0].kind == "tiny tasks"
    assert by_knob(run, {PARTITIONS: 1500})[PARTITIONS][1:] == ("4", run.findings[0].share)


def test_a_command_of_several_jobs_has_all_their_stages():
    assert [stage.name for stage in run_of("bundled/mapreduce-kmeans").stages] == ["map", "reduce"] * 3


def test_an_idle_core_and_compression_are_advised_on_under_the_spaces_own_names():
    table = toolkit.Replay("mapreduce-sort")
    plain = by_knob(table.run({}), table.start | {"mapred.compress.map.output": False})
    assert plain[MAP_SLOTS].value == 2
    assert plain[MAP_SLOTS].share > 0 > plain["mapred.compress.map.output"].share
    changed = table.start | {OUTPUT_COMPRESSION: True, SORT_MB: 2}
    advice = by_knob(table.run(changed), changed)
    assert advice[OUTPUT_COMPRESSION].value is False
    assert int(advice[SORT_MB].value) > 2
    assert min(advice[OUTPUT_COMPRESSION].share, advice[SORT_MB].share) > 0


def test_gunthers_class_marks_knobs_as_unlikely_to_matter():
    config = {MAP_SLOTS: 1, REDUCES: 1, MAP_COMPRESSION: False, OUTPUT_COMPRESSION: False}
    idle = {advice.knob for advice in advise(run_of("bundled/mapreduce-kmeans"), config) if advice.share == 0}
    assert idle == config.keys() - {MAP_SLOTS}


def test_unused_memory_is_advice_for_cost_alone():
    run, config = run_of("faults/spark-unused-memory"), {"spark.driver.memory": "12g"}
    assert by_knob(run, config, for_cost=True)["spark.driver.memory"].share > 0.5
    assert not advise(run, config)


def test_a_race_charges_a_capped_run_its_cap_and_reports_recorded_values():
    table = toolkit.Replay("sort-grid")
    raced = racing.race(table, ["bayes", "random"], seeds=range(3), trials=20, noise=0.03)
    longest = raced.groupby(["method", "seed"]).spent.diff().groupby(raced.method).max() * table.table.value.median()
    assert longest["bayes"] < 1.3 * table.run({}).seconds < longest["random"]
    assert set(raced.best) <= set(table.table.value)
    assert list(racing.convergence(raced, table).index.sort_values()) == ["bayes", "random"]
