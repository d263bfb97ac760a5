import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from spatio_robot import SO101, Kinematics

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kinematics():
    return Kinematics(SO101)


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the third-party reference data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def shipped():
    """The real backbone with the shipped weights."""
    from spatio_perception import Perceiver

    return Perceiver.load(device="cpu")


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """The folder of a real SmolVLM class with a few thousand random weights."""
    import torch
    from spatio_sim.language.sentences import training_sentence
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast, SmolVLMConfig, SmolVLMForConditionalGeneration

    rng = np.random.default_rng(0)
    special = [
        "<|im_start|>",
        "<image>",
        "<fake_token_around_image>",
        "<global-img>",
        "<end_of_utterance>",
    ]
    bpe = ByteLevelBPETokenizer()
    texts = [" " + training_sentence(rng).text for _ in range(500)]
    bpe.train_from_iterator(texts, vocab_size=900, special_tokens=special, show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=bpe._tokenizer)
    layers = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
    config = SmolVLMConfig(
        vision_config={**layers, "num_hidden_layers": 3, "image_size": 64, "patch_size": 8},
        text_config={
            **layers,
            "num_hidden_layers": 6,
            "num_key_value_heads": 1,
            "vocab_size": 900,
            "model_type": "llama",
        },
        scale_factor=4,
        image_token_id=special.index("<image>"),
        pad_token_id=0,
    )
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("backbone")
    SmolVLMForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_config(tiny_backbone):
    from spatio_perception.model.config import ModelConfig
    from spatio_sim.catalogue import COLOURS, KINDS

    return ModelConfig(
        backbone=str(tiny_backbone),
        image_size=64,
        encoder_depths=(1, 2),
        taps=(1, 2, 3, 4),
        sv_width=16,
        sv_heads=2,
        skip_width=16,
        head_width=32,
        text_depth=2,
        kinds=KINDS,
        colours=COLOURS,
    )


@pytest.fixture
def spatio(tmp_path):
    """Runs the real command in an empty folder."""

    def run(*arguments, env=None):
        command = [sys.executable, "-m", "spatio_cli", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
        )

    return run
