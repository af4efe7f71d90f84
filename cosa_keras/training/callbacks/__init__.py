"""What happens during `fit`: scoring, averaging, logging and saving."""
