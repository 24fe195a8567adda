# ipre train-member --config demo/m01 --name demo-m01
dense: true
layers: 2
freeze_embeddings: true
epochs: 3
learning_rate: 3.0e-4
oversample_to: 0
na_drop: 0.3
