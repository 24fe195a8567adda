# ipre train-member --config demo/m02 --name demo-m02
features: v2
seed: 2
layers: 2
epochs: 3
learning_rate: 3.0e-4
na_drop: 0.3
