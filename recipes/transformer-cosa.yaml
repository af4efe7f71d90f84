# The Transformer with CoSA-Net's memory, hybrid attention and refinement.
#   cosa train transformer-cosa --data FOLDER --out RUN
extends: transformer
cell: {memory: true, hybrid: true, refine: true}
