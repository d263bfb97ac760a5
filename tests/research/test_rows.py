import numpy as np
from pytest import approx
from spatio_research.study.rows import auroc, compare


def verdict(ours, theirs, **more):
    return compare("", ours, {"": theirs}, "", True, **more)[0]["verdict"]


def test_the_interval_is_the_normal_one_and_repeats_within_a_group_do_not_narrow_it(rng):
    values = rng.normal(size=200)
    expected = values.mean() + np.array([-1.96, 1.96]) * values.std() / 200**0.5
    for samples, groups in ((values, None), (values.repeat(9), np.arange(200).repeat(9))):
        (row,) = compare("", samples, {"": samples}, "", True, groups=groups)
        assert row["interval"] == approx(expected, abs=0.025)


def test_a_small_steady_lead_wins_only_when_it_is_paired(rng):
    values = rng.normal(size=30)
    assert (verdict(values + 0.01, values), verdict(values, values + 0.01)) == ("wins", "loses")
    assert verdict(values + 0.01, rng.permutation(values)) == "ties"


def test_too_few_independent_samples_give_no_verdict():
    (row,) = compare("", [1], {"": [0]}, "", True)
    assert (row["ours"], row["interval"], row["verdict"]) == (1, None, "n/a")
    assert verdict([], []) == verdict(np.ones(40), np.zeros(40), groups=np.arange(40) % 4) == "n/a"


def test_resamples_with_one_class_are_left_out_of_an_aurocs_interval(recwarn):
    pairs = np.column_stack([np.arange(6), [0, 0, 0, 0, 1, 0]])
    (row,) = compare("", pairs, {"": pairs * [-1, 1]}, "", True, auroc)
    assert (row["ours"], row["baseline"]) == approx((0.8, 0.2))
    assert np.isfinite(row["interval"]).all() and not recwarn
