# Show, Attend and Tell with one sampled region a word, trained by REINFORCE.
#   cosa train sat-hard --data FOLDER --out RUN
extends: shared/laptop
cell: {type: sat-hard}
