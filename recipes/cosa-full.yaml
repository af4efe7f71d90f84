# All four headline layers in one cell; neither paper has it. It trains with a teacher.
#   cosa train cosa-full --data FOLDER --out RUN
extends: cosa
cell: {type: cosa-full, gamma: 1.0}
