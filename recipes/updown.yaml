# Up-Down: two LSTMs and soft attention.
#   cosa train updown --data FOLDER --out RUN
extends: base
cell: {type: updown}
