# ipre train-member --config laptop/m08 --name laptop-m08
layout: joined
features: v2
dense: true
seed: 8
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
