"""The pages on which a mentor runs her own classes."""
