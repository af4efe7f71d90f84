# CoSA-Net's paper reports CIDEr-D 115.9 (table 4) on COCO's Karpathy test split, after
# cross-entropy training. We have not reproduced that.
#   cosa train paper/base-ham --data dataset_coco.json --images COCO --out RUN
extends: [base-ham, shared/cosa-paper]
