"""The Keras model from region features to word ids."""
