# ipre train-member --config laptop/m01 --name laptop-m01
layout: joined
dense: true
layers: 3
freeze_embeddings: true
epochs: 2
learning_rate: 2.0e-4
max_sentences: 4
oversample_to: 0
