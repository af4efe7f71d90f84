# SAT-KVSA: key-value attention, supported by a teacher that is trained first if none is given.
#   cosa train sat-kvsa --data FOLDER --out RUN
extends: shared/laptop
cell: {type: sat-kvsa, gamma: 1.0}
