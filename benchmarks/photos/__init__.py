"""From photo files, as whole processes: beside the release, and beside BLIP."""
