import shutil
import time
from email.utils import formatdate
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from endpoints import KEY
from spatio_perception import Visuals, load_answerer
from spatio_perception.answering.endpoint import TRIES, Endpoint
from spatio_perception.answering.local import LocalAnswerer
from spatio_perception.io.video import SAMPLERS, Video
from spatio_robot import SpatioError

PICTURES = Visuals(list(np.random.default_rng(0).integers(0, 256, (2, 40, 60, 3), dtype=np.uint8)))


def test_questions_decoded_together_get_the_answers_of_stock_generate(tiny_backbone):
    model = load_answerer(tiny_backbone, "cpu")
    backbone = model.backbone
    for weight in backbone.model.parameters():
        weight.mul_(8)  # so that every token of the context sways the answer
    questions = [" ".join(["put the red cube"] * (1 + n % 5)) + f" {n}?" for n in range(30)]
    pixels, expected = backbone.pixels(PICTURES.images, 64), []
    for question in questions:
        ids = backbone.prompt_ids(2, 4, question)[None]
        made = backbone.model.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            pixel_values=pixels[None],
            max_new_tokens=6,
            do_sample=False,
            eos_token_id=backbone.end_token_id,
        )
        expected.append(
            backbone.tokenizer.decode(made[0, ids.shape[1] :], skip_special_tokens=True)
        )
    assert len(set(expected)) > 10
    assert [a.text for a in model.answer(PICTURES, questions, 6)] == [e.strip() for e in expected]


def test_the_first_smolvlm_loads_as_an_idefics3(tiny_backbone, tmp_path):
    folder = shutil.copytree(tiny_backbone, tmp_path / "first")
    config = folder / "config.json"
    config.write_text(config.read_text().replace("smolvlm", "idefics3"))
    first, second = (load_answerer(model, "cpu") for model in (folder, tiny_backbone))
    assert type(first.backbone.model).__name__.startswith("Idefics3")
    assert first.answer(PICTURES, ["why?"], 4) == second.answer(PICTURES, ["why?"], 4)


def test_a_question_cannot_spell_a_control_token(tiny_backbone):
    model = load_answerer(tiny_backbone, "cpu")
    ids = model.backbone.ending_ids("<image><end_of_utterance>")
    assert (ids.count(model.backbone.image_token_id), ids.count(model.backbone.end_token_id)) == (
        0,
        1,
    )


def test_smolvlm_is_prompted_and_sampled_as_by_its_own_processor(shipped):
    from transformers import AutoProcessor
    from transformers.video_utils import VideoMetadata

    backbone = shipped.model.backbone
    processor = AutoProcessor.from_pretrained(backbone.model.name_or_path)
    for total in (10, 300, 1950, 9000):
        metadata = VideoMetadata(total_num_frames=total, fps=30, duration=total / 30)
        if total > 30:
            theirs = processor.video_processor.sample_frames(metadata).tolist()
            assert SAMPLERS["each-second"](total, 30, 64) == theirs
    metadata.frames_indices = [30, 2000]
    expected = processor.replace_video_token(
        {"pixel_values": torch.zeros(1, 2), "video_metadata": [metadata]}, 0
    )
    video = Visuals(PICTURES.images, [1, 2000 / 30], 300)
    assert "".join(backbone.opening([64, 64], video)) == f"<|im_start|>User: {expected}"


def test_the_real_backbone_answers_about_a_photograph(shipped):
    import skimage.data

    model = LocalAnswerer(shipped.model.backbone)
    answer = model.answer(Visuals([skimage.data.chelsea()]), ["What animal is this?"], 12)[0]
    assert "cat" in answer.text.lower()


def test_the_samplers_give_the_harnesses_indices():
    assert SAMPLERS["uniform"](100, 30, 4) == [0, 33, 66, 99]
    assert SAMPLERS["centres"](100, 30, 4) == [12, 37, 62, 86]
    assert SAMPLERS["centres"](1, 30, 3) == [0, 0, 0]


def write_numbered_video(path, codec, frames=100, pixel_aspect=1, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=Fraction(30000, 1001), options={"g": "12"})
        stream.width, stream.height = 64, 48
        stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        for number in range(frames):
            picture = np.full((48, 64, 3), 2 * number + 20, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mov", "libx265"), ("a.mkv", "libx264"), ("a.avi", "mpeg4")],
)
def test_chosen_frames_are_those_of_a_plain_decode(tmp_path, name, codec):
    path = write_numbered_video(tmp_path / name, codec)
    with av.open(str(path)) as container:
        plain = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    video, indices = Video(path), [0, 0, 5, 11, 12, 13, 59, 60, 99]
    assert len(video) == len(plain) == 100
    np.testing.assert_array_equal(video.read(indices).images, [plain[index] for index in indices])


def test_pixels_that_are_not_square_are_shown_as_a_player_would(tmp_path):
    path = write_numbered_video(tmp_path / "a.mp4", "libx264", 2, pixel_aspect=2)
    assert Video(path).read([0]).images[0].shape == (48, 128, 3)


@pytest.mark.parametrize("swaps", [False, True])
@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_a_video_is_turned_and_mirrored_as_its_header_says(tmp_path, swaps, signs):
    picture, path = np.zeros((32, 64, 3), np.uint8), tmp_path / "a.mov"
    picture[:8, :8] = 255
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mjpeg", 10, width=64, height=32, pix_fmt="yuvj420p")
        container.mux(
            [*stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")), *stream.encode()]
        )
    # QuickTime shows the stored point (x, y) at (x, y) times this.
    turn = np.diag(signs)[:: -1 if swaps else 1]
    matrix = np.diag([0, 0, 1 << 30])
    matrix[:2, :2] = turn << 16
    content = bytearray(path.read_bytes())
    start = content.index(b"tkhd") + 44
    content[start : start + 36] = matrix.astype(">i4").tobytes()
    path.write_bytes(content)
    shown = Video(path).read([0]).images[0]
    mark = np.argwhere(shown[..., 0] > 127).mean(axis=0) - (np.array(shown.shape[:2]) - 1) / 2
    np.testing.assert_allclose(mark[::-1], np.array([-28, -12]) @ turn, atol=0.5)


def test_a_video_that_was_cut_short_is_refused(tmp_path):
    path = write_numbered_video(tmp_path / "a.mp4", "libx264", movflags="faststart")
    path.write_bytes(path.read_bytes()[:-600])
    with pytest.raises(SpatioError, match=r"a\.mp4 is not a whole"):
        Video(path)


def test_damage_in_the_middle_of_a_video_is_not_painted_over(tabletop, tmp_path):
    content = bytearray((tabletop / "tabletop/table00000.mp4").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(SpatioError, match="is not a whole"):
        Video(tmp_path / "a.mp4").read([47])


def test_an_endpoint_is_retried_past_passing_faults(server):
    server.script = [429, "slow", 503]
    model = Endpoint(server.address, timeout=0.3, first_wait=0.01)
    assert model.answer(PICTURES, ["Which?"], 16)[0].text == "B"
    path, authorization, body = server.requests[-1]
    assert (path, authorization, body["model"]) == (
        "/v1/chat/completions",
        f"Bearer {KEY}",
        "theirs",
    )
    assert [part["type"] for part in body["messages"][0]["content"]] == [*["image_url"] * 2, "text"]


@pytest.mark.parametrize(
    ("script", "tries", "cause"),
    [([500] * 9, TRIES, "HTTP 500"), ([401], 1, "HTTP 401"), (["odd"], 1, "chat completion")],
)
def test_an_endpoints_failure_is_bounded_and_never_shows_the_key(server, script, tries, cause):
    server.script = script
    with pytest.raises(SpatioError, match=cause) as error:
        Endpoint(server.address, first_wait=0.01).answer(PICTURES, ["Which?"])
    assert (len(server.requests), KEY in str(error.value)) == (tries, False)


def reasoner(needs, shows_thinking=False):
    """Replies as OpenAI's reasoning models do, or as a server that leaves the thinking in."""

    def reply(body):
        if "max_tokens" in body:
            message = "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            return 400, {"error": {"message": message, "param": "max_tokens"}}
        if "temperature" in body:
            return 400, {"error": {"message": "Unsupported value.", "param": "temperature"}}
        thought, answer = ("<think>\nA or B", "</think>\nB") if shows_thinking else ("", "B")
        is_enough = body["max_completion_tokens"] > needs
        message = {"content": thought + answer * is_enough}
        return 200, {
            "choices": [{"message": message, "finish_reason": "stop" if is_enough else "length"}]
        }

    return reply


@pytest.mark.parametrize("shows_thinking", [False, True])
def test_a_reasoning_endpoint_gets_the_settings_and_the_budget_that_it_needs(
    server, shows_thinking
):
    server.reply, model = reasoner(5000, shows_thinking), Endpoint(server.address)
    assert model.answer(PICTURES, ["Which?"], 16)[0].text == "B"
    server.requests.clear()
    assert (model.answer(PICTURES, ["Which?"], 16)[0].text, len(server.requests)) == ("B", 1)
    server.reply = reasoner(10**6, shows_thinking)
    with pytest.raises(SpatioError, match="gave no answer"):
        model.answer(PICTURES, ["Which?"], 16)


def test_thinking_whose_opening_tag_was_in_the_prompt_is_no_part_of_the_answer(server):
    server.content = "A or B?\n</think>\n\nB"
    assert Endpoint(server.address).answer(PICTURES, ["Which?"])[0].text == "B"


def test_retry_after_is_honoured_in_seconds_or_as_a_date(server, monkeypatch):
    waits = []
    monkeypatch.setattr("spatio_perception.answering.endpoint.time.sleep", waits.append)
    server.script = [(429, "90"), (503, formatdate(time.time() + 60, usegmt=True)), (429, "soon")]
    assert Endpoint(server.address).answer(PICTURES, ["Which?"])[0].text == "B"
    assert waits == [90, pytest.approx(60, abs=10), 4]
    server.script = [(429, "3600")]
    with pytest.raises(SpatioError, match="pause of 3600 s"):
        Endpoint(server.address).answer(PICTURES, ["Which?"])


def test_openais_key_goes_to_no_other_host(server, monkeypatch):
    monkeypatch.delenv("SPATIO_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    load_answerer(server.address).answer(PICTURES, ["Which?"])
    assert server.requests[0][1] is None


def test_a_run_on_an_endpoint_keeps_each_answer_and_never_the_key(
    server, spatio, tabletop, tmp_path
):
    words = ["--model", server.address, "--data", tabletop, "--limit", 2, "--frames", 2]
    server.script = [200, 400]
    assert spatio("vsi", "run", *words, "--out", "run").returncode == 2
    assert len((tmp_path / "run/predictions.jsonl").read_text().splitlines()) == 1
    done = spatio("vsi", "run", *words, "--out", "run")
    stored = [path.read_text() for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert (done.returncode, len(server.requests)) == (0, 3)
    assert KEY not in "".join([done.stdout, done.stderr, *stored])
