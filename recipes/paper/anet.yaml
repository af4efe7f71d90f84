# "Supportive and Self Attentions" reports BLEU-4 23.38 on COCO.
# We have not reproduced that.
#   cosa train paper/anet --data dataset_coco.json --images COCO --out RUN
extends: [anet, shared/supportive-paper]
