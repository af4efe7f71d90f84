# "Supportive and Self Attentions" reports BLEU-4 22.36 on COCO.
# We have not reproduced that.
#   cosa train paper/sat-kv --data dataset_coco.json --images COCO --out RUN
extends: [sat-kv, shared/supportive-paper]
