# ipre train-member --config demo/m01 --name demo-m01
layers: 2
epochs: 3
learning_rate: 3.0e-4
na_drop: 0.3
