# "Supportive and Self Attentions" reports BLEU-4 23.21 on COCO.
# We have not reproduced that.
#   cosa train paper/sat-kvsa --data dataset_coco.json --images COCO --out RUN
extends: [sat-kvsa, shared/supportive-paper]
