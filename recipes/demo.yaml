# A small CoSA-Net for the scenes that `cosa demo` draws.
extends: [cosa, shared/scenes]
cell: {k: 3}
