# Up-Down with CoSA-Net's memory, hybrid attention and refinement.
#   cosa train updown-cosa --data FOLDER --out RUN
extends: cosa
cell: {type: updown, memory: true, hybrid: true, refine: true}
