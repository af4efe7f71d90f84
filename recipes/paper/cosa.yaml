# CoSA-Net's paper reports CIDEr-D 116.9 (table 1) on COCO's Karpathy test split, after
# cross-entropy training. We have not reproduced that.
#   cosa train paper/cosa --data dataset_coco.json --images COCO --out RUN
extends: [cosa, shared/cosa-paper]
