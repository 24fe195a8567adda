# ipre train-member --config laptop/m11 --name laptop-m11
layout: joined
pooling: attention
dense: true
seed: 11
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 3.0e-4
max_sentences: 4
oversample_to: 0
