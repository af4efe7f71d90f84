# The search and smoothing of version 0.1.0's bundled model. Stored recipes may extend it.
length_penalty: 1
label_smoothing: 0.1
