import copy
import subprocess
import sys

import pytest
import torch
from spatio_perception.model.packing import pack
from spatio_perception.model.speed import has_fast_bfloat16

# In a process of its own, since torch's settings cannot be made new again.
HOST = """
import torch
from spatio_perception.model import speed

speed._default_is_fastest = lambda: False
cuda, onednn = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
for chosen in ("none", "tf32"):
    cuda.fp32_precision = chosen
    with speed.fast_products():
        print(onednn.fp32_precision, end=" ")
    print(cuda.fp32_precision, onednn.fp32_precision)
"""


def test_a_host_programs_choice_of_precision_is_kept():
    said = subprocess.check_output([sys.executable, "-c", HOST], text=True)
    assert said.splitlines() == ["bf16 none none", "none tf32 none"]


@pytest.mark.parametrize(("capability", "is_fast"), [((7, 5), False), ((8, 0), True)])
def test_a_gpu_has_bfloat16_from_ampere_onwards(monkeypatch, capability, is_fast):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert has_fast_bfloat16(torch.device("cuda")) == is_fast


@pytest.mark.skipif(not has_fast_bfloat16(torch.device("cpu")), reason="this CPU has no bfloat16")
@pytest.mark.parametrize("keep_weights", [False, True])
def test_packed_layers_give_the_stock_layers_results(keep_weights):
    torch.manual_seed(0)
    stock = torch.nn.Sequential(torch.nn.Linear(96, 200), torch.nn.Linear(200, 64, bias=False))
    packed = copy.deepcopy(stock.bfloat16().requires_grad_(False))
    pack(packed, keep_weights)
    for count in (1, 3, 40, 257, 2, 5, 64, 300):
        rows = torch.randn(2, count, 96).bfloat16()
        torch.testing.assert_close(packed(rows), stock(rows))
    assert bool(packed[0].weight.numel()) == keep_weights
    if keep_weights:
        assert packed(rows.requires_grad_()).requires_grad
