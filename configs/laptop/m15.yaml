# ipre train-member --config laptop/m15 --name laptop-m15
layout: joined
features: v1
pooling: attention
dense: true
seed: 15
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 3.0e-4
max_sentences: 4
oversample_to: 0
