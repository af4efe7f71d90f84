# The baseline with hybrid attention.
#   cosa train base-ham --data FOLDER --out RUN
extends: base
cell: {hybrid: true}
