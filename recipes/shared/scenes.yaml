# Sized for the demo's drawn scenes.
encoder: patches
grid: 3
cell: {units: 96, dropout: 0.0}
epochs: 12
batch_size: 16
lr: 5e-3
lr_decay: {factor: 0.6, epochs: 3}
self_critical: {average_epochs: 0}
