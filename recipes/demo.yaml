# A small CoSA-Net for the scenes that `cosa demo` draws.
extends: [cosa, shared/scenes.yaml]
cell: {k: 3}
