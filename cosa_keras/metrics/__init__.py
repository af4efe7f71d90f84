"""Caption scores as the official COCO scorer gives them, with no Java and no TensorFlow."""
