# CoSA-Net: one LSTM, static-dynamic memory, hybrid attention and posterior refinement.
#   cosa train cosa --data FOLDER --out RUN
extends: shared/laptop
cell: {type: cosa, k: 6, threshold: 0.1, gated_hidden: true}
