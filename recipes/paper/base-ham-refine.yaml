# CoSA-Net's paper reports CIDEr-D 116.4 (table 4) on COCO's Karpathy test split, after
# cross-entropy training. We have not reproduced that.
#   cosa train paper/base-ham-refine --data dataset_coco.json --images COCO --out RUN
extends: [base-ham-refine, shared/cosa-paper]
