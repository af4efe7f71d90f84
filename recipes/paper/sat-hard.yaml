# Hard attention at the settings of paper/sat. Neither paper scores it, and we have not run it.
#   cosa train paper/sat-hard --data dataset_coco.json --images COCO --out RUN
extends: [sat-hard, shared/supportive-paper]
