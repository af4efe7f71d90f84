# What the bundled model and those tuned from it have in common.
length_penalty: 1
label_smoothing: 0.1
