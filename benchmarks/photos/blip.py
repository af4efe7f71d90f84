"""A BLIP-base captioner in `transformers`. Random weights cost what trained ones do.

python blip.py FOLDER: write one.
python blip.py FOLDER PRECISION BEAM TOKENS PHOTO...: print the seconds that each batch takes.
"""

import sys
import time

import torch
import transformers
from PIL import Image

PHOTOS_A_BATCH = 4


def write(folder: str) -> None:
    torch.manual_seed(0)
    # As Salesforce/blip-image-captioning-base: a ViT-B/16 at 384 pixels, and 12 layers of text.
    config = transformers.BlipConfig(text_config={"num_attention_heads": 12})
    transformers.BlipForConditionalGeneration(config).save_pretrained(folder)


@torch.inference_mode()
def caption(folder: str, precision: str, beam: str, tokens: str, *photos: str) -> None:
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
    model = transformers.BlipForConditionalGeneration.from_pretrained(folder, dtype=dtype).eval()
    if precision == "int8":
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, inplace=True)
    processor = transformers.BlipImageProcessor()
    length = {"min_new_tokens": int(tokens), "max_new_tokens": int(tokens)}
    for first in range(0, len(photos), PHOTOS_A_BATCH):
        start, batch = time.perf_counter(), photos[first : first + PHOTOS_A_BATCH]
        pixels = processor([Image.open(x) for x in batch], return_tensors="pt").pixel_values
        words = model.generate(pixel_values=pixels.to(dtype), num_beams=int(beam), **length)
        assert words.shape == (len(batch), 1 + int(tokens))
        print((time.perf_counter() - start) / len(batch))


if __name__ == "__main__":
    caption(*sys.argv[1:]) if sys.argv[2:] else write(sys.argv[1])
