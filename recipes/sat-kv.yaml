# SAT-KV: key-value attention.
#   cosa train sat-kv --data FOLDER --out RUN
extends: shared/laptop
cell: {type: sat-kv}
