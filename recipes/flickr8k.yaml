# CoSA-Net for Flickr8k alone, with both stages.
#   cosa train flickr8k --data FLICKR8K --out RUN
extends: cosa
encoder: siglip-pooled
average_epochs: 1
epochs: 8
lr_decay: {factor: 0.85, epochs: 1}
self_critical: {epochs: 7}
