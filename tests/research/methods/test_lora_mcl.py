import torch
from pytest import approx
from spatio_perception.model.low_rank import LowRank
from spatio_research.methods.lora_mcl import algorithm as lora_mcl


def test_each_way_to_weigh_the_hypotheses():
    losses = torch.tensor([[1.0], [2], [4]])
    weights = (
        lora_mcl.relaxed_weights(losses, 0),
        lora_mcl.relaxed_weights(losses),
        lora_mcl.annealed_weights(losses, 1),
    )
    assert [float((own * losses).sum()) for own in weights] == approx([1, 1.1, 1.36485], abs=1e-5)
    assert weights[0].ravel().tolist() == [1, 0, 0] and lora_mcl.relaxed_weights(losses[:1]) == 1
    assert lora_mcl.annealed_weights(1e4 * losses, lora_mcl.annealed_temperature(10**6)).sum() == 1


def test_two_adapters_on_a_frozen_layer_quantise_a_uniform_target():
    torch.manual_seed(0)
    layer = torch.nn.Linear(1, 1).requires_grad_(False)
    layer.weight.zero_(), layer.bias.fill_(0.5)
    adapters, ones = LowRank([layer], 2, 4, 4), torch.ones(2, 512, 1)
    with adapters.attached():
        wins = lora_mcl.train_hypotheses(
            adapters.parameters(),
            lambda: (layer(ones)[..., 0] - torch.rand(512)).square(),
            300,
            0.01,
            lambda losses, _: lora_mcl.relaxed_weights(losses, 0),
        )
        together = layer(ones)[:, 0, 0].detach()
    assert sorted(together.tolist()) == approx([0.25, 0.75], abs=0.02) and wins == approx(
        [0.5, 0.5], abs=0.03
    )
    with adapters.attached(1):
        assert layer(ones[0, :1]).item() == approx(together[1])
    assert layer(ones[0, :1]) == 0.5


def test_two_hypotheses_recover_a_mixture_of_markov_chains():
    torch.manual_seed(0)
    switching, logits = (
        torch.tensor([[0.2, 0.9], [0.8, 0.25]]),
        torch.nn.Parameter(0.1 * torch.randn(2, 2)),
    )
    chances = switching[torch.randint(2, [4000])]
    states = [(torch.rand(4000) < chances[:, 0] / chances.sum(1)).long()]
    for _ in range(31):
        states.append(states[-1] ^ (torch.rand(4000) < chances[range(4000), states[-1]]))
    chains = torch.stack(states, 1)

    def losses_of():
        own = chains[torch.randint(4000, [128])]
        signs = 2 * (own.diff() != 0) - 1
        return torch.nn.functional.softplus(-signs * logits[:, own[:, :-1]]).mean(-1)

    lora_mcl.train_hypotheses(
        [logits], losses_of, 250, 0.1, lambda losses, _: lora_mcl.relaxed_weights(losses, 0)
    )
    assert logits.detach().sigmoid()[logits[:, 0].argsort()] == approx(switching, abs=0.03)
