# ipre train-member --config ksbert/conll04 --data conll04
kind: ksbert
encoder: google-bert/bert-base-cased
freeze_embeddings: true
epochs: 15
batch_size: 8
learning_rate: 7.0e-5
head_learning_rate: 5.0e-4
max_span: 12
