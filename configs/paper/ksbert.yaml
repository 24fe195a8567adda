# ipre train-member --config paper/ksbert --name paper-ksbert
kind: ksbert
encoder: bert-wwm
batch_size: 16
head_learning_rate: 1.0e-3
seed: 16
