"""The most that an input may be. `docs/data.md` lists them."""

TEXT_FILE_BYTES = 2**30
CAPTION_CHARACTERS = 10_000
PHOTO_BYTES = 512 * 2**20
PHOTO_PIXELS = 150_000_000
PHOTO_SIDE = 65_535  # JPEG's own limit. Resizing needs memory in proportion to the width.
MODEL_CONFIG_BYTES = 64 * 2**20
REGIONS = 1024
FEATURE_WIDTH = 16_384
