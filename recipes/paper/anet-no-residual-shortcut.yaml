# "Supportive and Self Attentions" reports BLEU-4 21.92 on COCO.
# We have not reproduced that.
#   cosa train paper/anet-no-residual-shortcut --data dataset_coco.json --images COCO --out RUN
extends: [anet-no-residual-shortcut, shared/supportive-paper]
