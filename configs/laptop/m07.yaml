# ipre train-member --config laptop/m07 --name laptop-m07
layout: joined
features: v1
dense: true
seed: 7
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
