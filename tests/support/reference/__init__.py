"""The papers' equations in plain NumPy, for one image and one caption, with no shortcut.

Nothing here imports the package. `weights.py` reads a cell's weights and names them.
"""
