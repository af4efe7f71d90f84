# The settings of CoSA-Net's paper, for COCO. They need a GPU.
extends: shared/plain
cell: {units: 1000, k: 12, threshold: 0.1, attention_units: 512, dropout: 0.5}
min_count: 5
epochs: 30
batch_size: 10
lr: 2e-4
beam: 2
self_critical: {epochs: 30, lr: 2e-5, baseline: greedy, temperature: 1, average_epochs: 0}

# The paper does not state these, nor `attention_units` and `dropout`: see docs/papers.md.
lr_decay: {factor: 0.8, epochs: 3}
scheduled_sampling: {increase: 0.05, epochs: 5, limit: 0.25}

# The paper's regions come from a Faster R-CNN trained on Visual Genome. This grid stands in,
# unless they are imported: see docs/coco.md.
encoder: resnet50
grid: 6
