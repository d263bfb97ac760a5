import pytest
from spatio_robot import SpatioError
from spatio_robot.utils.storage import atomic_path, job_folder, read_document, unused_paths


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(tmp_path / "a.txt") as scratch:
        scratch.write_text("ne")
        raise OSError("full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_job_folder_takes_only_its_own_job_and_one_at_a_time(tmp_path):
    with job_folder(tmp_path, {"seed": "a typing error, with no result"}):
        pass
    with job_folder(tmp_path, {"seed": 1}), pytest.raises(SpatioError, match="Another job"):
        (tmp_path / "result").touch()
        job_folder(tmp_path, {"seed": 1}).__enter__()
    with pytest.raises(SpatioError, match=r"other settings \(seed\)"):
        job_folder(tmp_path, {"seed": 2}).__enter__()


def test_a_job_does_not_move_in_among_the_users_files(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(SpatioError, match="other files"):
        job_folder(tmp_path, {}).__enter__()


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"format_version": 99}')
    with pytest.raises(SpatioError, match="Upgrade"):
        read_document(tmp_path / "a.json")


def test_results_take_a_name_that_none_of_their_files_has(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / ".a-2.taken").touch()  # as a killed run leaves it
    suffixes = {"video": ".mp4", "image": ".png"}
    with unused_paths(tmp_path, "a", suffixes) as one, unused_paths(tmp_path, "a", suffixes) as two:
        assert (one["video"].name, two["video"].name) == ("a-2.mp4", "a-3.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
