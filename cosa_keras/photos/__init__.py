"""Finding photo files, and turning their bytes into upright pixels."""
