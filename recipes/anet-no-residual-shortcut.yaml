# The association network with neither residual blocks nor the shortcut.
#   cosa train anet-no-residual-shortcut --data FOLDER --out RUN
extends: anet-no-residual
cell: {shortcut: false}
