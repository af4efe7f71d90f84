"""What each idea of the two papers is worth on Flickr8k. `docs/results.md` gives the method."""
