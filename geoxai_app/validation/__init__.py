"""How well a model predicts: arrays in, arrays out."""
