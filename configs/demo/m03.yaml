# ipre train-member --config demo/m03 --name demo-m03
features: v1
dense: true
seed: 3
layers: 2
freeze_embeddings: true
epochs: 3
learning_rate: 3.0e-4
oversample_to: 0
na_drop: 0.3
