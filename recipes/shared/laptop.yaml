# Sized for a few thousand photos on a laptop's CPU.
encoder: siglip-base
grid: 4
cell: {units: 256, dropout: 0.25}
epochs: 10
batch_size: 10
lr: 2e-3
lr_decay: {factor: 0.8, epochs: 1}
beam: 3

# The common defaults. docs/training.md says what each mends.
feature_scale: 0.125
frequency_bias: true
label_smoothing: 0.1
length_penalty: 0.7
repeat_penalty: 2

self_critical: {lr: 3e-4, average_epochs: 3, temperature: 0.5}
