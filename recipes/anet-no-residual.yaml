# The association network without its residual blocks.
#   cosa train anet-no-residual --data FOLDER --out RUN
extends: anet
cell: {residual: false}
