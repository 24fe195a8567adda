# ipre train-member --config from-people/folds --name from-people-folds
start_from: people
epochs: 1
learning_rate: 1.5e-3
folds: 5
fold_rate: 0.2
