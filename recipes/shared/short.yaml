# A short schedule, for telling settings apart.
epochs: 3
lr_decay: {factor: 0.5, epochs: 1}
