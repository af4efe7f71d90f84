"""How well `fine-tune` learns a small album: `python -m study albums`."""
