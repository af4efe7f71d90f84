# The settings of "Supportive and Self Attentions", for COCO. They need a GPU.
extends: shared/plain
encoder: vgg19
grid: 14

# The paper does not state these: see docs/papers.md.
cell: {units: 1024, embedding_units: 512, dropout: 0.5}
epochs: 20
batch_size: 100
lr: 1e-3
lr_decay: {factor: 1.0}
beam: 1
self_critical: {lr: 1e-4, temperature: 1, average_epochs: 0}
