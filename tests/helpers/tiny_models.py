"""Real transformers classes with a few thousand random weights, each saved into a folder."""

import torch
import transformers as tf
from spatio_perception.language.sentences import training_sentences
from spatio_sim.world.catalogue import VOCABULARY
from tokenizers import ByteLevelBPETokenizer

LAYERS = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
TEXT = {**LAYERS, "num_hidden_layers": 8, "num_key_value_heads": 1, "vocab_size": 900}
VISION = {**LAYERS, "num_hidden_layers": 3, "image_size": 64, "patch_size": 8}


def tokenizer(special):
    bpe = ByteLevelBPETokenizer()
    texts = [" " + sentence.text for sentence in training_sentences(VOCABULARY, 500)]
    bpe.train_from_iterator(texts, vocab_size=900, special_tokens=special, show_progress=False)
    return tf.PreTrainedTokenizerFast(tokenizer_object=bpe._tokenizer)


def saved(folder, model_class, config, *others):
    torch.manual_seed(0)
    for part in (model_class(config), *others):
        part.save_pretrained(folder)
    return folder


def smolvlm(folder):
    special = ["<|im_start|>", "<image>", "<fake_token_around_image>", "<global-img>"]
    config = tf.SmolVLMConfig(
        vision_config=VISION,
        text_config={**TEXT, "model_type": "llama"},
        scale_factor=4,
        image_token_id=1,
        pad_token_id=0,
    )
    return saved(
        folder,
        tf.SmolVLMForConditionalGeneration,
        config,
        tokenizer([*special, "<end_of_utterance>"]),
    )


def internvl(folder):
    special = ["<|im_start|>", "<IMG_CONTEXT>", "<|im_end|>", "<img>", "</img>"]
    config = tf.InternVLConfig(
        vision_config=VISION, text_config={**TEXT, "model_type": "qwen2"}, image_token_id=1
    )
    return saved(folder, tf.InternVLForConditionalGeneration, config, tokenizer(special))


def dinov2(folder):
    return saved(
        folder,
        tf.Dinov2Model,
        tf.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2),
    )


def depth_anything(folder, kind):
    backbone = tf.Dinov2Config(
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    config = tf.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=16,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
        depth_estimation_type=kind,
        max_depth=2,
        initializer_range=0.2,
    )
    processor = tf.DPTImageProcessor(
        size={"height": 70, "width": 70}, keep_aspect_ratio=True, ensure_multiple_of=14
    )
    return saved(folder, tf.DepthAnythingForDepthEstimation, config, processor)


def yolos(folder):
    config = tf.YolosConfig(
        **LAYERS,
        num_hidden_layers=1,
        image_size=[64, 64],
        num_detection_tokens=12,
        id2label={0: "cup", 1: "sports ball"},
        initializer_range=0.3,
    )
    processor = tf.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 96})
    return saved(folder, tf.YolosForObjectDetection, config, processor)


def siglip(folder):
    text = {**LAYERS, "num_hidden_layers": 1, "vocab_size": 900, "max_position_embeddings": 16}
    words = tokenizer(["<pad>"])
    words.pad_token = "<pad>"
    config = tf.SiglipConfig(text_config=text, vision_config={**VISION, "num_hidden_layers": 1})
    return saved(folder, tf.SiglipModel, config, words)
