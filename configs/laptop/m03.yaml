# ipre train-member --config laptop/m03 --name laptop-m03
layout: joined
encoder: mbert
features: v2
pooling: attention
dense: true
seed: 3
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
