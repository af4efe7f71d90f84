# "Supportive and Self Attentions" reports BLEU-4 21.36 on COCO.
# We have not reproduced that.
#   cosa train paper/sat --data dataset_coco.json --images COCO --out RUN
extends: [sat, shared/supportive-paper]
