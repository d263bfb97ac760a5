"""The benchmark runner, on a benchmark that costs nothing."""

import json

import pytest
from spatio_robot import SpatioError
from spatio_sim.benchmarks.runner import Benchmark, run_benchmark


class Divisible(Benchmark):
    """The task "3" succeeds on multiples of 3."""

    name, title = "divisible", "Divisible seeds"
    notes = ("Nothing is simulated.",)

    def __init__(self, tasks=("2", "3"), batch=None, dies_at=None, **settings):
        self.tasks, self.batch, self.settings = tasks, batch, settings
        self.calls, self._dies_at = [], dies_at

    def play(self, task, seeds, clip_of):
        self.calls.append((task, list(seeds)))
        for seed in seeds:
            if (task, seed) == self._dies_at:
                raise KeyboardInterrupt
            cause = (None, "one over", "two over")[seed % int(task)]
            if cause and (clip := clip_of(seed)):
                clip.parent.mkdir(exist_ok=True)
                clip.touch()
            yield {"success": not cause, "cause": cause, "instruction": f"<b>{seed}</b>"}


def stored(folder):
    return {path.name: path.read_text() for path in folder.glob("*.jsonl")}


def test_it_scores_each_task_and_counts_the_causes(tmp_path):
    summary = run_benchmark(Divisible(), range(6), tmp_path)
    assert (summary["episodes"], summary["success_rate"]) == (12, 5 / 12)
    assert list(summary["failures"].items()) == [("one over", 5), ("two over", 2)]
    assert summary["tasks"]["2"] == {
        "episodes": 6,
        "success_rate": 0.5,
        "interval": pytest.approx([0.1876, 0.8124], abs=1e-4),
        "failures": {"one over": 3},
    }
    assert json.loads((tmp_path / "summary.json").read_text()) == {"format_version": 1, **summary}


def test_the_report_has_the_tables_the_notes_and_the_clips_and_text_stays_text(tmp_path):
    run_benchmark(Divisible(), range(6), tmp_path, clips=4)
    page = (tmp_path / "report.html").read_text()
    assert "<td>50 % (19 to 81)</td>" in page and "one over: 2, two over: 2" in page
    assert "<td>two over</td><td>2</td><td>17 % (5 to 45)</td>" in page
    assert "Nothing is simulated." in page
    assert ("<b>" in page, "&lt;b&gt;5" in page) == (False, True)
    clips = sorted(path.name for path in (tmp_path / "clips").iterdir())
    assert clips == ["2-1.mp4", "2-3.mp4", "2-5.mp4", "3-1.mp4"]
    assert page.count("<video") == 4 and all(f'src="clips/{clip}"' in page for clip in clips)


def test_an_interrupted_run_resumes_with_only_what_is_missing(tmp_path):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    run_benchmark(Divisible(), range(5), whole)
    with pytest.raises(KeyboardInterrupt):
        run_benchmark(Divisible(dies_at=("3", 2)), range(5), parts)
    with (parts / "3.jsonl").open("a") as file:
        file.write('{"seed": 2, "succ')
    again = Divisible(batch=2)
    run_benchmark(again, range(5), parts)
    assert again.calls == [("3", [2, 3]), ("3", [4])]
    assert stored(parts) == stored(whole)
    with pytest.raises(SpatioError, match=r"other settings \(sensor\)"):
        run_benchmark(Divisible(sensor="rgbd"), range(5), parts)


def test_what_another_process_left_behind_is_merged(tmp_path):
    run_benchmark(Divisible(), range(1), tmp_path)
    (tmp_path / ".3.rank1.jsonl").write_text('{"seed": 1, "success": true}\n')
    again = Divisible()
    assert run_benchmark(again, range(2), tmp_path)["tasks"]["3"]["success_rate"] == 1
    assert again.calls == [("2", [1])]
    assert {name: text.count("\n") for name, text in stored(tmp_path).items()} == {
        "2.jsonl": 2,
        "3.jsonl": 2,
    }


def test_records_with_no_cause_still_open(tmp_path):
    run_benchmark(Divisible(["2"]), range(1), tmp_path)
    with (tmp_path / "2.jsonl").open("a") as file:
        file.write('{"format_version": 1, "seed": 1, "success": false, "steps": 500}\n')
    assert run_benchmark(Divisible(["2"]), range(2), tmp_path)["failures"] == {"timeout": 1}


@pytest.mark.thorough
def test_two_processes_share_the_episodes_and_write_what_one_would(tmp_path):
    run_benchmark(Divisible(), range(3), tmp_path / "alone")
    from launching import on_two_ranks

    calls, _ = on_two_ranks(cwd=tmp_path, program=[__file__])
    assert stored(tmp_path / "shared") == stored(tmp_path / "alone")
    assert calls == [[["2", [0, 2]], ["3", [1]]], [["2", [1]], ["3", [0, 2]]]]


if __name__ == "__main__":
    from pathlib import Path

    from spatio_robot.utils.ranks import launched_ranks

    with launched_ranks("cpu") as ranks:
        benchmark = Divisible()
        run_benchmark(benchmark, range(3), Path("shared"), ranks=ranks)
        calls = ranks.gather([benchmark.calls])
        if ranks.is_first:
            print(json.dumps(calls))
