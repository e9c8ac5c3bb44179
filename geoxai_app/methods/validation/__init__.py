"""How well a model predicts, and where."""
