# The bundled model, taught your own captions.
#   cosa train fine-tune --from bundled --data FOLDER --out RUN
extends: [cosa, shared/bundled]
min_count: 1
lr: 5e-4
