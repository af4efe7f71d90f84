# The baseline with static-dynamic memory.
#   cosa train base-sdm --data FOLDER --out RUN
extends: base
cell: {memory: true}
