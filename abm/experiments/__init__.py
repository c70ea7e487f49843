"""Questions that we put to the model."""
