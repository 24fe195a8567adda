# ipre train-member --config demo/m02 --name demo-m02
features: v2
pooling: attention
dense: true
seed: 2
layers: 2
freeze_embeddings: true
epochs: 3
learning_rate: 3.0e-4
oversample_to: 0
na_drop: 0.3
