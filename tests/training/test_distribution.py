"""Several devices and several workers, all on this machine's CPU and loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import tensorflow as tf

from cosa_keras import load_data, load_encoder
from cosa_keras.features.store import FeatureStore
from cosa_keras.training.distribution import Team

from commands import (
    TINY,
    cosa,
    free_ports,
    history,
    logged,
    mistake,
    python,
    sets,
    shell,
    state,
    train,
)
from helpers import compiled
from on_devices import five_steps
from places import SUPPORT
from zoo import tiny

SCRIPT = SUPPORT / "on_devices.py"
PATIENCE = 600
ON_TWO_DEVICES = "import on_devices; on_devices.split_the_cpu(2)\n"


@contextmanager
def workers(folder, *commands):
    """A process for each command, in one cluster. Their stderr goes to `folder/N.log`."""
    cluster = {"worker": [f"127.0.0.1:{port}" for port in free_ports(len(commands))]}
    with ExitStack() as stack:
        processes = []
        for index, command in enumerate(commands):
            config = {"cluster": cluster, "task": {"type": "worker", "index": index}}
            process = subprocess.Popen(
                [sys.executable, *map(str, command)],
                env={**os.environ, "TF_CONFIG": json.dumps(config)},
                stderr=stack.enter_context((folder / f"{index}.log").open("w")),
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            processes.append(process)
        yield processes


def together(folder, *commands, status=0):
    """Run the workers to their end. Gives each one's stderr."""
    with workers(folder, *commands) as processes:
        statuses = [process.wait(PATIENCE) for process in processes]
    logs = [(folder / f"{index}.log").read_text() for index in range(len(commands))]
    assert statuses == [status] * len(commands), [log[-3000:] for log in logs]
    return logs


def training(scenes, out, *changes, recipe="demo"):
    tiny = sets(*TINY, *changes)
    return "-m", "cosa_keras", "train", recipe, "--data", scenes, "--out", out, *tiny


@pytest.fixture(scope="module")
def alone(scenes):
    found = five_steps(tf.distribute.get_strategy(), scenes, None)
    assert found["steps"] == 5
    assert np.abs(found["last"] - found["first"])[1:].max() > 0.01
    return found


def assert_same(file, alone, replicas):
    found = np.load(file)
    assert found["replicas"] == replicas
    np.testing.assert_allclose(found["last"], alone["last"], atol=1e-5, rtol=0)
    np.testing.assert_allclose(found["tested"], alone["tested"], rtol=1e-5)
    # Keras weighs a step's logged loss by its images, of which the filling is a few.
    np.testing.assert_allclose(found["loss"], alone["loss"], rtol=0.02)


@pytest.mark.full
def test_two_devices_give_the_weights_of_one(scenes, alone, tmp_path):
    shell(sys.executable, SCRIPT, scenes, tmp_path, 2, tmp_path / "found.npz")
    assert_same(tmp_path / "found.npz", alone, replicas=2)


@pytest.mark.full
def test_two_workers_give_the_weights_of_one_device(scenes, alone, tmp_path):
    files = [tmp_path / f"{index}.npz" for index in range(2)]
    together(tmp_path, *[(SCRIPT, scenes, tmp_path, 1, file) for file in files])
    for file in files:
        assert_same(file, alone, replicas=2)


@pytest.mark.full
def test_after_a_worker_is_killed_the_job_resumes_to_the_same_end(scenes, tmp_path):
    noise = ("epochs=15", "cell.dropout=0.2")
    logs = together(tmp_path, *[training(scenes, tmp_path / "whole", *noise)] * 2)
    assert "2 replicas on 2 workers" in logs[0]
    assert ["kept" in log for log in logs] == [True, False]
    assert len(list((tmp_path / "whole" / "logs").iterdir())) == 1
    broken = tmp_path / "broken"
    with workers(tmp_path, *[training(scenes, broken, *noise)] * 2) as (chief, other):
        while not (broken / "model.keras").exists() or not history(broken)["history"]:
            assert chief.poll() is None
            time.sleep(0.02)
        other.kill()
        assert chief.wait(PATIENCE) == 2
    assert "Another worker has stopped" in (tmp_path / "0.log").read_text()
    assert len(history(broken)["history"]) < 15
    for log in together(tmp_path, *[training(scenes, broken, *noise)] * 2):
        assert "Resuming after epoch" in log
    np.testing.assert_equal(state(broken), state(tmp_path / "whole"))


@pytest.mark.full
def test_workers_train_a_teacher_and_then_its_student_in_both_stages(scenes, tmp_path):
    together(
        tmp_path,
        *[
            training(
                scenes,
                tmp_path,
                "epochs=2",
                "self_critical.epochs=1",
                "self_critical.average_epochs=0.5",
                "batch_size=13",
                "encoder=patches",
                recipe="sat-kvsa",
            )
        ]
        * 2,
    )
    first, second, third = history(tmp_path)["history"]
    assert second["support_loss"] < first["support_loss"]
    assert third["reward"] > 0


@pytest.mark.full
def test_workers_with_other_settings_are_refused(scenes, tmp_path):
    commands = [training(scenes, tmp_path, f"cell.units={units}") for units in (8, 16)]
    for log in together(tmp_path, *commands, status=2):
        assert "The workers differ in their recipe" in log


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param(["cell.type=sat-hard"], marks=pytest.mark.full),
        ["precision=mixed_float16", "average_epochs=1"],
    ],
    ids=str,
)
def test_a_run_on_two_devices_goes_on_with_one(scenes, tmp_path, changes):
    changes = ["encoder=patches", *changes]
    arguments = training(scenes, tmp_path, *changes, "epochs=1", recipe="sat")[2:]
    code = f"""{ON_TWO_DEVICES}
import sys
from cosa_keras.cli.main import main
on_devices.distribution.LEAST_SHARE, sys.stderr = 4, sys.stdout
main()
"""
    assert "CPU, 2 replicas" in python(code, *arguments, cwd=SUPPORT)
    train(scenes, tmp_path, *changes, "epochs=2", recipe="sat")
    first, second = history(tmp_path)["history"]
    assert second["loss"] < first["loss"]
    assert state(tmp_path)["model/steps_taken"] == 2 * 40 // 8


@pytest.mark.full
def test_replicas_draw_their_own_dropout_and_plain_batches_are_refused():
    code = """
import numpy as np, pytest, tensorflow as tf
from cosa_keras import CosaError
from helpers import compiled, make_batch, tensors
from zoo import tiny

strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with strategy.scope():
    model = compiled(tiny("cosa"))
for training in (False, True):
    call = lambda: model(tensors(make_batch()), training=training)["log_probs"]
    print(np.array_equal(*tf.function(lambda: strategy.run(call))().values))
with pytest.raises(CosaError, match="part captions from their images"):
    model.fit(plain := tf.data.Dataset.from_tensors(make_batch()))
with pytest.raises(CosaError, match="Pass `steps_per_epoch`"):
    model.fit(strategy.distribute_datasets_from_function(lambda _: plain))
"""
    assert python(ON_TWO_DEVICES + code, cwd=SUPPORT).split() == ["True", "False"]


@pytest.mark.full
def test_an_overflow_on_one_replica_is_skipped_by_all():
    code = """
import numpy as np, tensorflow as tf
from helpers import compiled, make_batch
from zoo import tiny

strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with strategy.scope():
    model = compiled(tiny("sat", "precision=mixed_float16"))
before, pair = model.get_weights()[1:], [make_batch(), make_batch()]
pair[1]["features"][0, 0, 0] = np.inf
shares = tf.data.Dataset.from_tensor_slices({k: np.stack([b[k] for b in pair]) for k in pair[0]})
dealt = strategy.distribute_datasets_from_function(lambda _: shares)
model.fit(dealt, steps_per_epoch=1, verbose=0)
np.testing.assert_equal(model.get_weights()[1:], before)
print(model.optimizer.initial_scale / float(model.optimizer.dynamic_scale.numpy()))
"""
    assert float(python(ON_TWO_DEVICES + code, cwd=SUPPORT)) == 2


@pytest.mark.full
@pytest.mark.parametrize("precision", ["float32", "mixed_float16"])
def test_gradients_cross_between_devices_once_and_the_replicas_stay_equal(precision):
    code = """
import sys, keras, numpy as np, tensorflow as tf
from helpers import make_batch, tensors
from zoo import tiny

crossed = []

class Counting(tf.distribute.ReductionToOneDevice):
    def reduce_implementation(self, op, value, *rest, **options):
        crossed.append(value.values[0].shape.num_elements())
        return super().reduce_implementation(op, value, *rest, **options)

strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], Counting())
with strategy.scope():
    model = tiny("sat", f"precision={sys.argv[1]}")
    adam = keras.optimizers.Adam(0.01, global_clipnorm=0.1, use_ema=True)
    scaled = keras.optimizers.LossScaleOptimizer(adam, 8.0)
    model.compile(adam if sys.argv[1] == "float32" else scaled)
before, batch = model.get_weights()[-1], tensors(make_batch())
step = tf.function(lambda: strategy.run(model.train_step, (batch,)), autograph=False)
step()  # Each replica has its own dropout, and so its own gradient.
assert not np.array_equal(model.get_weights()[-1], before)
for variable in (*model.trainable_weights, *model.optimizer.variables):
    np.testing.assert_array_equal(*strategy.experimental_local_results(variable.value))
weights = sum(np.prod(x.shape) for x in model.trainable_weights)
print(sum(crossed) / weights / step.experimental_get_tracing_count())
"""
    crossings = float(python(ON_TWO_DEVICES + code, precision, cwd=SUPPORT))
    assert crossings == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("batch_size", "count", "said"),
    [(10, 1, "1 of 4 devices"), (31, 1, "=64"), (50, 3, "3 of 4 devices"), (100, 4, "all 4")],
)
def test_only_as_many_devices_train_as_a_batch_can_feed(batch_size, count, said, monkeypatch):
    cards = [tf.config.LogicalDevice(f"/device:GPU:{n}", "GPU") for n in range(4)]
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda _: cards)
    monkeypatch.setattr(tf.distribute, "MirroredStrategy", lambda devices: devices)
    team = Team()
    with logged() as lines:
        team.enlist(batch_size)
    assert team.strategy == (cards[:count] if count > 1 else tf.distribute.get_strategy())
    assert said in lines[0]


@pytest.mark.full
@pytest.mark.parametrize(("batch_size", "said"), [(10, "Device: CPU."), (32, "CPU, 2 replicas")])
def test_the_recipes_batch_decides_how_many_devices_train(scenes, tmp_path, batch_size, said):
    code = f"""{ON_TWO_DEVICES}
import sys
from cosa_keras.cli.main import main
sys.stderr = sys.stdout
main()
"""
    arguments = training(scenes, tmp_path, "epochs=0", f"batch_size={batch_size}")[2:]
    assert said in python(code, *arguments, cwd=SUPPORT)


def test_with_a_gpu_xla_is_on_alone_and_off_under_a_strategy(monkeypatch):
    gpu = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    alone, strategy = tiny("sat"), tf.distribute.OneDeviceStrategy("CPU:0")
    with strategy.scope():
        scoped = tiny("sat")
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda *_: [gpu])
    assert compiled(alone).jit_compile
    with strategy.scope():
        assert not compiled(scoped).jit_compile


@pytest.mark.full
def test_workers_that_do_not_share_the_run_folder_are_refused_at_once(scenes, tmp_path):
    for log in together(tmp_path, *[training(scenes, tmp_path / out) for out in "ab"], status=2):
        assert "an --out folder that they share" in log
        assert "Epoch" not in log


@pytest.mark.parametrize(
    "config",
    [
        "{worker",
        "[1]",
        '{"clusters": {}}',
        '{"cluster": {"worker": ["127.0.0.1:1", "127.0.0.1:2"]}}',
        '{"cluster": {"worker": ["127.0.0.1:1"]}, "task": {"type": "worker", "index": 1}}',
        '{"cluster": {"ps": ["127.0.0.1:1"]}, "task": {"type": "ps", "index": 0}}',
    ],
)
def test_a_wrong_cluster_is_named(scenes, tmp_path, monkeypatch, config):
    monkeypatch.setenv("TF_CONFIG", config)
    assert "TF_CONFIG must be JSON like" in train(scenes, tmp_path, status=2).stderr


@pytest.mark.parametrize("numbers", [(1, 2, 3), (0, 1, 2)])
def test_shards_share_the_photos_out_and_fill_one_store(scenes, tmp_path, numbers):
    counts = []
    for number in numbers:
        cosa("extract", scenes, "--encoder=patches", f"--cache={tmp_path}", f"--shard={number}/3")
        counts.append(len(FeatureStore(tmp_path, load_encoder("patches").identity)))
    assert counts[-1] == len(load_data(scenes)) == 52
    assert sorted(np.diff([0, *counts])) == [17, 17, 18]


@pytest.mark.parametrize("shard", ["3/2", "0/0", "-1/2", "half"])
def test_a_wrong_shard_is_named(scenes, shard):
    assert "expected I/N" in mistake("extract", scenes, f"--shard={shard}")


@pytest.mark.full
def test_workers_take_an_own_module_and_stop_together(scenes, tmp_path):
    (tmp_path / "early.py").write_text("import keras\nkeras.ops.ones(2)")
    code = f"""
import sys, keras, cosa_keras
stop = keras.callbacks.EarlyStopping("val_loss", min_delta=100, patience=1)
data, out, module = sys.argv[1:]
cosa_keras.train("demo", data, out, settings={TINY}, callbacks=[stop], imports=[module])
"""
    together(tmp_path, *[("-c", code, scenes, tmp_path / "run", tmp_path / "early.py")] * 2)
    assert len(history(tmp_path / "run")["history"]) == 2
