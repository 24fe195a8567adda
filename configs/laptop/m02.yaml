# ipre train-member --config laptop/m02 --name laptop-m02
layout: joined
pooling: attention
seed: 2
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
