# ipre train-member --config demo/m03 --name demo-m03
features: v1
seed: 3
layers: 2
epochs: 3
learning_rate: 3.0e-4
na_drop: 0.3
