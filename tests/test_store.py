import json
import shutil
import subprocess
from pathlib import Path

import optuna
import pytest
from conftest import Scripted, bowl

from toolkit import InputError, Study, TunebookError, tune

STORED = Path(__file__).parent / "stored"


def interrupted_at(call):
    def script(config):
        if len(engine.calls) == call:
            raise KeyboardInterrupt
        return bowl(config)

    engine = Scripted(script)
    with pytest.raises(KeyboardInterrupt):
        tune(engine, study="s", say=None)
    return engine


@pytest.mark.parametrize("call", [1, 2, 7, 15])
def test_resume_repeats_only_the_interrupted_run_under_a_new_launch(call):
    before = interrupted_at(call)
    resumed = tune(after := Scripted(), study="s", say=None)
    assert resumed.verdict == tune(whole := Scripted(), study="whole", say=None).verdict
    assert before.calls[:-1] + after.calls == whole.calls
    assert not set(before.ids) & set(after.ids)


def test_a_journal_cut_anywhere_resumes_with_no_finished_run_lost():
    options = {"trials": 3, "pairs": 2, "say": None}
    verdict = tune(whole := Scripted(), study="whole", **options).verdict
    journal = Path("whole/journal.log").read_bytes()
    for end in (i for i, byte in enumerate(journal) if byte == ord("\n")):
        Path(f"s{end}").mkdir()
        shutil.copy("whole/study.json", f"s{end}")
        Path(f"s{end}/journal.log").write_bytes(journal[: end - 5])
        finished = journal[: journal.rfind(b"\n", 0, end) + 1].count(b'"run":{')
        assert tune(engine := Scripted(), study=f"s{end}", **options).verdict == verdict
        assert engine.calls == whole.calls[finished:]


def test_a_finished_study_runs_nothing_until_it_is_given_more_trials():
    tune(Scripted(), trials=4, say=None)
    tune(engine := Scripted(), trials=4, say=None)
    assert not engine.calls
    assert len(tune(Scripted(), trials=9, say=None).trials) == 9


def test_a_second_process_is_turned_away():
    def script(config):
        with pytest.raises(TunebookError, match="Another process"):
            tune(Scripted(), study="s")
        return bowl(config)

    assert tune(Scripted(script), study="s", trials=2, say=None).verdict


@pytest.mark.parametrize("change", [{"space": {"a": [1, 2]}}, {"deadline": 50}, {"method": "random"}, {"seed": 1}])
def test_another_study_on_the_same_folder_is_refused(change):
    tune(Scripted(), study="s", trials=2, say=None)
    with pytest.raises(InputError, match=r"has a different (space|objective|method|seed)"):
        tune(Scripted(), study="s", **change)


def test_another_job_is_refused_unless_the_first_never_ran():
    (broken := Scripted(lambda config: {"status": "failed", "seconds": 1, "reason": "No such file."})).name = "old"
    with pytest.raises(TunebookError, match="No such file"):
        tune(broken, study="s", say=None)
    assert len(broken.calls) == 1
    assert tune(Scripted(), study="s", trials=3, say=None).verdict
    with pytest.raises(InputError, match="different job"):
        tune(broken, study="s")


def test_a_folder_of_other_files_is_left_alone():
    Path("mine").mkdir()
    Path("mine/report.html").write_text("mine")
    with pytest.raises(InputError, match="not a study"):
        tune(Scripted(), study="mine")
    assert [file.name for file in Path("mine").iterdir()] == ["report.html"]


def test_a_later_format_is_named():
    tune(Scripted(), study="s", trials=2, say=None)
    Path("s/study.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="format 2"):
        Study("s")


def test_format_1_opens_whole_and_resumes():
    study = Study(shutil.copytree(STORED / "format-1", "s"))
    assert (len(study.trials), len(study.runs), study.verdict.kind) == (4, 8, "gain")
    assert len(tune(Scripted(), study="s", trials=6, say=None).trials) == 6


def test_optuna_opens_the_journal():
    tune(Scripted(), study="s", say=None)
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend("s/journal.log"))
    assert optuna.load_study(study_name="search", storage=storage).best_params == {"a": 4, "b": "y"}


def test_a_job_that_meets_a_full_disk_is_not_blamed():
    full = {"status": "failed", "seconds": 1, "reason": "java.io.IOException: No space left on device"}
    engine = Scripted(lambda config: full if len(engine.calls) == 3 else bowl(config))
    with pytest.raises(TunebookError, match="disk is full"):
        tune(engine, say=None)
    assert set(tune(engine, say=None).trials.outcome) == {"succeeded", "capped"}


def test_outputs_that_would_not_fit_are_refused_before_the_search():
    engine = Scripted(lambda config: {"seconds": 1, "output_bytes": 2**60})
    engine.keeps_output, engine.output_place = True, Path.cwd
    with pytest.raises(TunebookError, match="Free some disk space"):
        tune(engine, say=None)
    assert len(engine.calls) == 1


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_really_full_disk_loses_no_finished_trial(small_disk):
    def script(config):
        if len(engine.calls) == 4:
            with pytest.raises(OSError, match="No space"):
                (small_disk / "filler").write_bytes(bytes(2**21))
        return bowl(config)

    with pytest.raises(TunebookError, match="disk is full"):
        tune(engine := Scripted(script), study=small_disk / "s", say=None)
    kept = len(Study(small_disk / "s").trials)
    assert kept >= max(3, len(engine.calls) - 1)
    (small_disk / "filler").unlink()
    assert tune(after := Scripted(), study=small_disk / "s", say=None).verdict.settings == {"a": 4, "b": "y"}
    assert len(after.calls) == len(tune(Scripted(), say=None).records) - kept
