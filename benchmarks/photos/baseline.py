"""SigLIP's vision tower in `transformers`."""

from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file

from benchmarks import measuring
from benchmarks.baseline.jobs import DEVICE
from benchmarks.measuring import Figures


def extracting(folder: Path, photos: list[Path], repeats: int) -> tuple[Figures, np.ndarray]:
    """The figures and the features. It leaves its weights in `folder`, as they are published."""
    torch.manual_seed(0)
    config = transformers.SiglipConfig(vision_config={"vision_use_head": False})
    config.save_pretrained(folder)
    tower = transformers.SiglipVisionModel(config.vision_config).eval()
    weights = {
        "vision_model." + name.removeprefix("vision_model."): tensor
        for name, tensor in tower.state_dict().items()
    }
    save_file(weights, folder / "model.safetensors")
    tower.to(DEVICE)
    processor = transformers.SiglipImageProcessor()

    @torch.inference_mode()
    def work() -> np.ndarray:
        pixels = processor([Image.open(photo) for photo in photos], return_tensors="pt")
        return np.asarray(tower(**pixels.to(DEVICE)).last_hidden_state.cpu())

    library = {"library": f"transformers {transformers.__version__}"}
    return library | measuring.repeated(work, repeats), work()
