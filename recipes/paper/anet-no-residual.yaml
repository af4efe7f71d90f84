# "Supportive and Self Attentions" reports BLEU-4 22.66 on COCO.
# We have not reproduced that.
#   cosa train paper/anet-no-residual --data dataset_coco.json --images COCO --out RUN
extends: [anet-no-residual, shared/supportive-paper]
