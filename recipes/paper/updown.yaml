# CoSA-Net's paper reports CIDEr-D 115.1 (table 1) on COCO's Karpathy test split, after
# cross-entropy training. We have not reproduced that.
#   cosa train paper/updown --data dataset_coco.json --images COCO --out RUN
extends: [updown, shared/cosa-paper]
