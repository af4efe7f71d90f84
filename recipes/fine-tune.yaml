# A trained model, taught your own captions. It brings its cell, encoder and search.
#   cosa train fine-tune --from bundled --data FOLDER --out RUN
extends: [cosa, shared/bundled]
fine_tune: true
min_count: 1
lr: 5e-4
