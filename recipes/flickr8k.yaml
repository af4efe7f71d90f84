# The bundled model. Its card, cosa_keras/presets/README.md, gives the exact commands.
#   cosa train flickr8k --data FLICKR8K --out RUN
extends: [cosa, shared/bundled]
encoder: siglip-pooled
feature_scale: 0.125
average_epochs: 1
epochs: 8
lr_decay: {factor: 0.85, epochs: 1}
self_critical: {epochs: 7}
