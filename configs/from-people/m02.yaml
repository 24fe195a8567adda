# ipre train-member --config from-people/m02 --name from-people-m02
start_from: people
epochs: 1
folds: 5
fold_rate: 0.3
learning_rate: 7.0e-4
na_drop: 0.85
seed: 2
