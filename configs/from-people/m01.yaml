# ipre train-member --config from-people/m01 --name from-people-m01
start_from: people
epochs: 1
learning_rate: 1.5e-3
folds: 5
fold_rate: 0.2
