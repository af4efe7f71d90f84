"""The most that an input may be. `docs/data.md` lists them."""

TEXT_FILE_BYTES = 2**30
PACKED_TABLE_BYTES = 256 * 2**20  # Of .xlsx and Parquet, unpacked and without photos.
PACKED_TABLE_CELLS = 20_000_000
SIDECAR_BYTES = 64 * 2**20
TABLE_COLUMNS = 1000
CAPTION_CHARACTERS = 10_000
PHOTO_BYTES = 512 * 2**20
PHOTO_PIXELS = 150_000_000
PHOTO_SIDE = 65_535  # JPEG's own limit. Resizing needs memory in proportion to the width.
MODEL_CONFIG_BYTES = 64 * 2**20
REGIONS = 1024
FEATURE_WIDTH = 16_384
