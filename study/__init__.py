"""What each idea of the two papers is worth on Flickr8k. `docs/study.md` gives the method."""
