# ipre train-member --config laptop/m09 --name laptop-m09
layout: joined
features: v2
pooling: attention
seed: 9
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
