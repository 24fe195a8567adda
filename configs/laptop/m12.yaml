# ipre train-member --config laptop/m12 --name laptop-m12
layout: joined
features: v2
pooling: attention
dense: true
seed: 12
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 3.0e-4
max_sentences: 4
oversample_to: 0
