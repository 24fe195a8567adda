# ipre train-member --config laptop/m14 --name laptop-m14
layout: joined
encoder: mbert
pooling: attention
dense: true
seed: 14
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
