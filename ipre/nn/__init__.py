"""BERT and the tensor operations around it."""
