# Show, Attend and Tell with soft attention.
#   cosa train sat --data FOLDER --out RUN
extends: shared/laptop
cell: {type: sat}
