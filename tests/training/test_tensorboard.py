"""What a run logs."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugin_util import markdown_to_safe_html
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

from cosa_keras import load_data
from cosa_keras.training.callbacks.board import Board
from cosa_keras.training.callbacks.watching import Curves
from cosa_keras.training.runs.progress import Progress

from commands import history, train
from helpers import compiled, fit, gradients_of, make_batch
from zoo import tiny

STEPS = 40 // 8


def events(run):
    return EventAccumulator(
        str(run / "logs"), tensor_size_guidance={"images": 0, "text": 0}
    ).Reload()


def curve(run, tag):
    return [(x.step, tf.make_ndarray(x.tensor_proto).tolist()) for x in events(run).Tensors(tag)]


def settings(run):
    (content,) = events(run).PluginTagToContent("hparams").values()
    return parse_session_start_info_plugin_data(content).hparams


def test_the_curves_hold_what_the_history_does(run):
    epochs = history(run)["history"]
    for tag, key in {"validation/CIDEr-D": "val_CIDEr-D", "loss/loss": "loss"}.items():
        expected = [(STEPS * n, epoch[key]) for n, epoch in enumerate(epochs, 1)]
        np.testing.assert_allclose(curve(run, tag), expected, rtol=1e-5)
    assert dict(curve(run, "optimizer/learning_rate")) == pytest.approx({5: 5e-3, 10: 5e-3})
    for tag in ("optimizer/gradient_norm", "speed/words_per_second"):
        assert all(value > 0 for _, value in curve(run, tag))
    assert 0 < curve(run, "attention/entropy")[0][1] <= np.log(9) + 1e-5
    assert 3 / 9 <= curve(run, "attention/top_k_mass")[0][1] <= 1
    assert 0 <= curve(run, "attention/refinement_rate")[0][1] <= 1
    assert settings(run)["cell.units"].number_value == 16


def test_the_same_photos_are_shown_each_epoch(run, scenes):
    first = load_data(scenes).split("val").examples[0]
    texts = curve(run, "photos/1/caption")
    assert [step for step, _ in texts] == [5, 10]
    assert all(first.name in x.decode() and first.captions[0] in x.decode() for _, x in texts)
    pictures = curve(run, "photos/4/attention")
    assert [(step, x[2][1:4]) for step, x in pictures] == [(5, b"PNG"), (10, b"PNG")]


@pytest.mark.parametrize("precision", ["float32", "mixed_float16"])
def test_a_step_logs_its_words_and_its_unscaled_gradient(precision):
    batch = make_batch(lengths=(3, 5, 1, 4))
    gradients = gradients_of(compiled(tiny("base", "cell.dropout=0")), batch)
    logs = fit(compiled(tiny("base", "cell.dropout=0", f"precision={precision}")), batch, 1)
    assert (logs["photos"], logs["words"]) == ([len(batch["mask"])], [13])
    norm = np.sqrt(sum(np.sum(x**2) for x in gradients))
    assert logs["gradient_norm"] == pytest.approx([norm], rel=0.02)


def test_a_point_is_the_mean_of_its_own_steps_also_after_a_short_batch(tmp_path, monkeypatch):
    monkeypatch.setattr("cosa_keras.training.callbacks.watching.STEPS_A_POINT", 2)
    photos, words, losses = np.array([[8, 8, 8, 8, 1], [90, 60, 70, 99, 7], [5, 4, 3, 3, 1]])
    writer = tf.summary.create_file_writer(str(tmp_path / "logs"))
    curves = Curves(Board(writer, progress := Progress(), 5))
    curves.set_model(SimpleNamespace(optimizer=SimpleNamespace(learning_rate=1)))
    curves.set_params({"steps": 5})
    curves.on_epoch_begin(0)
    for step in range(5):
        progress.step = done = step + 1
        logs = {
            name: np.average(losses[:done], weights=weights[:done])
            for name, weights in {"loss": photos, "word_loss": words}.items()
        }
        curves.on_train_batch_begin(step)
        curves.on_train_batch_end(
            step, logs | {"photos": photos[step], "words": words[step], "gradient_norm": 1}
        )
    writer.close()
    assert dict(curve(tmp_path, "loss/loss")) == pytest.approx({2: 4.5, 4: 3, 5: 1})
    assert dict(curve(tmp_path, "loss/word_loss")) == pytest.approx({2: 4.6, 4: 3, 5: 1})


@pytest.mark.full
def test_a_run_logs_its_loss_scale_and_a_trace(scenes, tmp_path):
    train(scenes, tmp_path, "epochs=1", "precision=mixed_float16", "trace_steps=2")
    assert np.log2(curve(tmp_path, "optimizer/loss_scale")[0][1]) in range(1, 16)
    assert len(list(tmp_path.glob("logs/plugins/profile/*/*.xplane.pb"))) == 1


@pytest.mark.full
def test_a_killed_run_and_its_second_stage_read_as_one_curve(run, scenes, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    # As a kill leaves it: points from after the last save, and half of a record.
    writer = tf.summary.create_file_writer(str(copy / "logs"), filename_suffix=".killed.cosa-keras")
    Board(writer, None, STEPS).scalars({"validation/CIDEr-D": -1.0}, 15)
    writer.close()
    with next(copy.glob("logs/*.killed.*")).open("ab") as file:
        file.write(b"\x40\0\0\0")
    train(scenes, copy, "epochs=2", "self_critical.epochs=1")
    epochs = history(copy)["history"]
    expected = [(STEPS * n, epoch["val_CIDEr-D"]) for n, epoch in enumerate(epochs, 1)]
    np.testing.assert_allclose(curve(copy, "validation/CIDEr-D"), expected, rtol=1e-5)
    assert [step for step, _ in curve(copy, "optimizer/learning_rate")] == [5, 10, 15]
    np.testing.assert_allclose(curve(copy, "self_critical/reward"), [(15, epochs[2]["reward"])])
    assert settings(copy)["self_critical.epochs"].number_value == 1


def test_captions_and_names_stay_text(tmp_path):
    lines = ["<b>a</b> *b* [c](http://d) ![e](f)", "g\n\n# h `i` &amp; _j_"]
    writer = tf.summary.create_file_writer(str(tmp_path / "logs"))
    Board(writer, None, 1).text("caption", lines, 0)
    writer.close()
    assert markdown_to_safe_html(curve(tmp_path, "caption")[0][1]) == (
        "<pre><code>&lt;b&gt;a&lt;/b&gt; *b* [c](http://d) ![e](f)\n"
        "g # h `i` &amp;amp; _j_\n</code></pre>"
    )
