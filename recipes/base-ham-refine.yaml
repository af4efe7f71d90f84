# The baseline with hybrid attention and posterior refinement.
#   cosa train base-ham-refine --data FOLDER --out RUN
extends: base-ham
cell: {refine: true}
