# A point of CoSA-Net's figure 6b: refinement's threshold. sweep/k-6 has the default.
extends: [cosa, shared/short]
cell: {threshold: 0.01}
