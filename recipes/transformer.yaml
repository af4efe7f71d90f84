# A Transformer decoder of two blocks; neither paper has it.
#   cosa train transformer --data FOLDER --out RUN
extends: base
cell: {type: transformer}
