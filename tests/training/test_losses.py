from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from spatio_perception import checkpoint
from spatio_perception.data.dataset import Dataset
from spatio_perception.detection.tabletop.model import TabletopModel
from spatio_perception.training import losses
from spatio_perception.training.corpus import Corpus
from spatio_perception.training.features import cache_features
from spatio_perception.training.language import language_loss
from spatio_perception.training.vision import VisionTrainer
from spatio_perception.training.whitening import Whitening, whitened
from spatio_robot.utils.ranks import Ranks


def test_token_loss_compares_similarities_whatever_the_widths():
    student = torch.tensor([[1.0, 0], [0, 2]])
    assert losses.token_loss(student, torch.tensor([[3.0, 0, 0], [1, 1, 0]])) == pytest.approx(
        0.5**0.5
    )
    assert losses.token_loss(student, 5 * student.flip(-1)) == 0


def test_the_best_confidence_is_a_fifth_over_the_error():
    candidates = torch.linspace(1, 10, 91)
    costs = [
        losses.confident_error(torch.tensor(0.04), confidence, torch.ones(()))
        for confidence in candidates
    ]
    assert candidates[np.argmin(costs)] == pytest.approx(5)


@given(st.floats(1.5, 100), st.floats(0.5, 5))
def test_each_kind_of_depth_forgives_just_what_it_leaves_unknown(scale, shift):
    depth = torch.linspace(0.4, 2, 12).reshape(3, 4)

    def error(label, kind):
        label[0, 0] = torch.nan
        return losses.depth_residual(depth, label, kind).abs().max()

    assert error(scale / depth + shift, "inverse") < 1e-4 < 0.05 < error(scale * depth, "inverse")
    assert error(scale * depth, "relative") < 1e-4 < 0.05 < error(depth + shift, "relative")
    assert error(1 * depth, "metric") == 0 < 0.05 < error(scale * depth, "metric")


def test_whitening_leaves_the_layer_as_it_was():
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(8, 3), torch.randn(50, 8) @ torch.randn(8, 8)
    before = layer(rows)
    with whitened([(layer, Whitening(rows))]):
        torch.testing.assert_close(layer(rows), before, atol=1e-4, rtol=1e-4)
    assert set(layer.state_dict()) == {"weight", "bias"}


@torch.no_grad()
def test_questions_that_share_a_pass_cost_what_transformers_says_each_does_alone(
    data, tiny_config, tmp_path
):
    backbone, corpus = (
        checkpoint.load_backbone(tiny_config.backbone, "cpu"),
        Corpus([Dataset(data)]),
    )
    model = TabletopModel(backbone, tiny_config).eval()
    for parameter in model.parameters():
        parameter.add_(0.05 * torch.randn_like(parameter))
    trainer = VisionTrainer(
        model, corpus, cache_features(tmp_path, corpus, backbone, tiny_config, None, Ranks())
    )
    threads, images = [[("how many?", "3")], [("which side?", "the left one")]], [corpus.image(0)]
    sums = tokens = 0
    for ((question, answer),) in threads:
        prompt = backbone.prompt_ids(1, 4, question)
        ids = torch.cat([prompt, backbone.ids_of(f" {answer}<end_of_utterance>")])
        labels = ids.masked_fill(torch.arange(len(ids)) < len(prompt), -100)
        speak = partial(
            model.voice, subjects=model.subjects(model.encode(images), images, [question])
        )
        with (
            model.attached(model.encode(images), ids),
            backbone.model.lm_head.register_forward_pre_hook(
                lambda _, inputs, speak=speak: speak(inputs[0])
            ),
        ):
            alone = backbone.model(
                input_ids=ids[None],
                pixel_values=backbone.pixels(images, 64)[None],
                labels=labels[None],
            )
        sums, tokens = sums + alone.loss * (len(ids) - len(prompt)), tokens + len(ids) - len(prompt)
    torch.testing.assert_close(
        language_loss(trainer, corpus.exchange(0), threads), sums / tokens, atol=1e-4, rtol=0
    )
