# Neither paper has any of these.
feature_scale: null
frequency_bias: false
label_smoothing: 0
length_penalty: 0
repeat_penalty: 0
