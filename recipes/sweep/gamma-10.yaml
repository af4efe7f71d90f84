# A weight of the word loss beside the support loss.
extends: [sat-kvsa, shared/short]
cell: {gamma: 10}
