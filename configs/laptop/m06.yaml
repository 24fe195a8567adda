# ipre train-member --config laptop/m06 --name laptop-m06
layout: joined
pooling: attention
dense: true
seed: 6
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
