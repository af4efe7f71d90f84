# CoSA-Net's paper reports CIDEr-D 114.0 (table 1) on COCO's Karpathy test split, after
# cross-entropy training. We have not reproduced that.
#   cosa train paper/base --data dataset_coco.json --images COCO --out RUN
extends: [base, shared/cosa-paper]
