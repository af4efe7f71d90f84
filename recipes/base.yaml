# The one-LSTM baseline of CoSA-Net's paper: soft attention alone.
#   cosa train base --data FOLDER --out RUN
extends: cosa
cell: {memory: false, hybrid: false, refine: false}
