"""What training minimises: cross-entropy, a teacher's support, and self-critical reward."""
