"""CoSA-Net in PyTorch, tuned for speed: it has every exact saving that cosa-keras has."""
