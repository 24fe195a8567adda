# ipre train-member --config laptop/ksbert --name laptop-ksbert
kind: ksbert
seed: 16
layers: 3
freeze_embeddings: true
epochs: 2
batch_size: 16
learning_rate: 2.0e-4
head_learning_rate: 1.0e-3
max_sentences: 4
oversample_to: 0
