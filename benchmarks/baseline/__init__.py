"""CoSA-Net as its authors would have run it: the equations as printed, in plain PyTorch."""
