# The association network: self attention, two hops and a gated shortcut.
#   cosa train anet --data FOLDER --out RUN
extends: shared/laptop
cell: {type: anet}
