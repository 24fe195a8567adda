# ipre train-member --config laptop/m10 --name laptop-m10
layout: joined
encoder: xlm-roberta
features: v2
pooling: attention
dense: true
seed: 10
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
