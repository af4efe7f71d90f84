# The bundled model, taught your own captions.
#   cosa train fine-tune --from bundled --data FOLDER --out RUN
extends: cosa
min_count: 1
length_penalty: 1
label_smoothing: 0.1
lr: 5e-4
