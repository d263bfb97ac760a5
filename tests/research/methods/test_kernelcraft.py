import pytest
import torch
from pytest import approx
from spatio_research.common.replacing import replaced_everywhere
from spatio_research.fits import Fit
from spatio_research.methods.kernelcraft import algorithm as kernelcraft
from spatio_research.methods.kernelcraft import kernels
from spatio_research.methods.kernelcraft.algorithm import Candidate, Task
from spatio_research.methods.kernelcraft.evaluation import faults_caught
from spatio_research.methods.kernelcraft.paper import reproduce
from spatio_research.methods.kernelcraft.plugin import VerifiedKernels
from spatio_research.methods.kernelcraft.tasks import task_for
from spatio_robot import SpatioError


def softmax():
    return lambda x: x.softmax(-1)


def large_values(shape):
    return [1000 + torch.randn(shape)]


SOFTMAX = Task(
    "softmax", softmax, softmax, large_values, [(size,) for size in (8, 16, 20, 64, 100)]
)


def written(expression):
    return Candidate(expression, f"import torch\ndef bind():\n    return lambda x: {expression}")


def test_an_overflow_and_an_unwritten_tail_are_caught():
    norm = kernels.rms_norm(torch.ones(2), torch.tensor(0))(torch.tensor([3.0, 4]))
    assert norm == approx([0.84853, 1.13137], abs=1e-5)
    assert kernelcraft.verify(SOFTMAX, written("x.exp() / x.exp().sum()"), None).stage == "compare"
    blocks = "x.softmax(-1).where(torch.arange(len(x)) < len(x) // 8 * 8, torch.nan)"
    feedback = kernelcraft.verify(SOFTMAX, written(blocks), None)
    assert (feedback.matching, feedback.first_bad[0], kernelcraft.Outcome([feedback]).solved()) == (
        0.8,
        16,
        3,
    )
    assert kernelcraft.success_rate([5, 2, 4, 5, 3, 3, 5, 4, 2, 4, None, None]) == 37 / 50


@pytest.mark.parametrize(("budget", "first", "speedup"), [(15, 3, 1.25), (2, None, None)])
def test_the_loop_repairs_and_keeps_the_fastest_that_is_right(budget, first, speedup):
    script = [written(own) for own in ("x +", "x", "x.softmax(0)", "x.softmax(-1)")]
    clock = iter([200] * 5 + [80] * 5 + [100])
    outcome = kernelcraft.craft(
        SOFTMAX,
        lambda _, history: next(iter(script[len(history) :]), None),
        budget,
        lambda _: next(clock),
        kernelcraft.verify,
    )
    assert [one.stage for one in outcome.history[:2]] == ["compile", "compare"]
    assert (outcome.first_success, outcome.speedup) == (first, speedup)


def test_a_kernel_that_knows_the_test_inputs_by_heart_does_not_win():
    known = {
        shape[0]: kernelcraft.draw(SOFTMAX, shape, 0)[0].softmax(-1).tolist()
        for shape in SOFTMAX.shapes
    }
    cheat = written(f"torch.tensor({known}[len(x)])")
    outcome = kernelcraft.craft(SOFTMAX, lambda *_: cheat, 1, check=kernelcraft.verify)
    assert (outcome.first_success, outcome.winner) == (1, None)


def test_a_fit_of_release_0_2_still_finds_its_kernels_and_no_others(tmp_path):
    def stored(kernel):
        notes = {"winners": {"gelu": [f"spatio_research.audits.kernels:{kernel}", None]}}
        Fit("kernelcraft", None, {}, notes).save(tmp_path / "fit")
        return VerifiedKernels(tmp_path / "fit")

    assert stored("gelu_by_sigmoid").chosen["gelu"].load() is kernels.gelu_by_sigmoid
    assert not stored("gelu").open_vocabulary and VerifiedKernels().open_vocabulary
    with pytest.raises(SpatioError, match="run_code=true"):
        stored("torch.save")


def test_the_usual_check_is_run_and_misses_only_the_fault_that_needs_an_awkward_shape():
    shapes = [(1, 64, 256), (1, 7, 20)]
    task = Task("gelu", kernels.gelu, kernels.gelu, lambda shape: [torch.randn(shape)], shapes)
    (row,) = faults_caught([task])
    assert (row["ours"], row["baseline"], row["verdict"]) == (100, 80, "ties")


@pytest.mark.parametrize("name", ["gelu", "quick_gelu"])
def test_a_table_changes_no_bit(name):
    rows = (4 * torch.randn(700, 1000)).bfloat16().T
    assert torch.equal(getattr(kernels, f"{name}_by_table")()(rows), getattr(kernels, name)()(rows))


def test_attention_with_its_scores_rounded_to_bfloat16_is_rejected():
    task = task_for("attention", torch.zeros(0, dtype=torch.bfloat16), [(300, 64, 7)])
    stages = [
        kernelcraft.verify(task, Candidate(f"{kernels.__name__}:{name}"), None).stage
        for name in kernels.VARIANTS["attention"]
    ]
    assert stages == ["correct", "correct", "correct", "compare"]


def test_a_class_gets_its_own_forward_back_in_whatever_order_its_stand_ins_leave():
    layer, two = torch.nn.ReLU(), torch.tensor(2)
    first, second = (
        replaced_everywhere(torch.nn.ReLU, lambda own, x, gain=gain: gain * own(x))
        for gain in (3, 5)
    )
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert layer(two) == 10
    assert layer(two) == 2


@pytest.mark.thorough
def test_verified_kernels_stay_right_at_new_sizes():
    row = reproduce()["rows"][-1]
    assert row["ours"] >= 90 and row["ours"] > row["baseline"]
