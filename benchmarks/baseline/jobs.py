"""What is measured of the baseline. `benchmarks.ours` has the same jobs."""

import ctypes
import platform
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from benchmarks import measuring, workload
from benchmarks.baseline.network import CoSANet
from benchmarks.baseline.search import beam_search
from benchmarks.measuring import Figures
from benchmarks.workload import Batch, Size

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
DTYPES = dict(
    zip(measuring.PRECISIONS, (torch.float32, torch.bfloat16, torch.float16), strict=True)
)

# TensorFlow and JAX multiply float32 as TensorFloat-32 on a GPU that has it.
torch.backends.cuda.matmul.allow_tf32 = True


def _tune() -> None:
    """As TensorFlow does for us: keep freed memory for reuse, and flush subnormal numbers."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max, mallopt = -1, -4, ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, -1)  # Never.
        mallopt(mmap_max, 0)
    torch.set_flush_denormal(True)


def machine() -> Figures:
    def product(dtype: torch.dtype, side: int) -> Callable[[], object]:
        x = torch.randn(side, side, dtype=dtype, device=DEVICE)
        return lambda: (x @ x)[0, 0].item()

    _tune()
    return {
        "library": f"torch {torch.__version__}",
        "gpu": torch.cuda.get_device_name() if DEVICE == "cuda" else None,
        "threads": torch.get_num_threads(),
        "matmul_gflops": {
            name: measuring.matmul_gflops(partial(product, dtype)) for name, dtype in DTYPES.items()
        },
    }


def answers(size: Size, weights: Batch, batch: Batch) -> Figures:
    torch.backends.cuda.matmul.allow_tf32 = False
    model = CoSANet(size).eval()
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    model.to(DEVICE)
    features, words, image = _tensors(batch)
    with torch.no_grad():
        loss = model(features, words, image).item()
    captions = [beam_search(model, features, b, workload.SEARCH_STEPS).tolist() for b in (2, 5)]
    return {"loss": loss, "captions": captions}


def training(size: Size, precision: str, steps: int) -> Figures:
    _tune()
    model = CoSANet(size).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), workload.LEARNING_RATE, fused=True)
    scaler = torch.amp.GradScaler(DEVICE, enabled=precision == "mixed_float16")

    def step(batch: Batch) -> float:
        optimizer.zero_grad()
        with torch.autocast(DEVICE, DTYPES[precision], enabled=precision != "float32"):
            loss = model(*_tensors(batch))
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(model.parameters(), workload.CLIP_NORM)
        scaler.step(optimizer)
        scaler.update()
        return float(loss.item())

    batches = [workload.training_batch(size, seed) for seed in range(steps)]
    first, *seconds = (measuring.timed(partial(step, x)) for x in [batches[0], *batches])
    gpu = torch.cuda.max_memory_allocated() / measuring.MIB if DEVICE == "cuda" else None
    return measuring.summary(seconds, [first]) | {"peak_gpu_mib": gpu}


def searching(size: Size, beam: int, repeats: int) -> Figures:
    _tune()
    model = CoSANet(size).to(DEVICE).eval()
    model.classifier.bias.data[workload.END] = workload.NEVER
    features = workload.images(size, size.searched_images)["features"]

    def work() -> None:
        words = beam_search(model, _tensor(features), beam, workload.SEARCH_STEPS)
        assert (words.cpu() >= workload.FIRST_WORD).all()

    return measuring.repeated(work, repeats)


def _tensor(array: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(array, device=DEVICE)


def _tensors(batch: Batch) -> tuple[torch.Tensor, ...]:
    words = workload.trimmed(batch)["words"]
    return _tensor(batch["features"]), _tensor(words).long(), _tensor(batch["image"]).long()
