# A point of CoSA-Net's figure 6a: the regions that hybrid attention selects.
extends: [cosa, shared/short]
cell: {k: 3}
