# ipre train-member --config laptop/m13 --name laptop-m13
layout: joined
encoder: minilm
features: v2
pooling: attention
dense: true
seed: 13
layers: 6
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
