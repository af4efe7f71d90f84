# CoSA-Net's paper reports CIDEr-D 115.3 (table 4) on COCO's Karpathy test split, after
# cross-entropy training. We have not reproduced that.
#   cosa train paper/base-sdm --data dataset_coco.json --images COCO --out RUN
extends: [base-sdm, shared/cosa-paper]
