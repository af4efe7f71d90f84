# A CoSA-Net for everyday photos, from a few thousand of COCO's and many captions that have none.
#   cosa train everyday --data dataset.json --text text_only.tsv --out RUN
extends: cosa
encoder: siglip2-pooled
cell:
  {units: 384, embedding_units: 192, attention_units: 96, k: 3, dropout: 0.15, shared_dropout: true,
   gated_hidden: false}
min_count: 12
veto: {words: 1000}
feature_noise: 0.6
text: {photo_share: 0.2, pooled_share: 0.15}
head_loss: 0.5
weight_decay: 0.05
epochs: 7
batch_size: 24
lr: 3.5e-3
lr_decay: {shape: cosine, factor: 0.02, epochs: 7, warmup: 0.04}
self_critical:
  epochs: 1
  lr: 1.3e-4
  lr_decay: {shape: cosine, factor: 0.3, epochs: 1, warmup: 0.02}
  temperature: 0.3
  average_epochs: 0.4
terms: >-
  It learnt from COCO (Lin et al. 2014, Chen et al. 2015), whose captions are under CC BY 4.0, and
  whose photos keep their owners' licences, many of them non-commercial.
