"""The light runtime: converting graphs for LiteRT, caching them, and running them."""
