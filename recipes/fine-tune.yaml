# A trained model, taught your own captions. It brings its cell, encoder and search.
#   cosa train fine-tune --from bundled --data FOLDER --out RUN
extends: cosa
fine_tune: true
min_count: 1
feature_noise: 0.6
epochs: 4
epoch_steps: {least: 75}
batch_size: 16
lr: 1.5e-3
average_epochs: auto
least_validation: 100
