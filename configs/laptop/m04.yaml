# ipre train-member --config laptop/m04 --name laptop-m04
layout: joined
features: v2
seed: 4
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 3.0e-4
max_sentences: 4
oversample_to: 0
