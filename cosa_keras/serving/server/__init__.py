"""`cosa serve`: TF Serving's REST protocol and a page, in front of a `Captioner`."""
