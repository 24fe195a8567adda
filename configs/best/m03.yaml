# ipre train-member --config best/m03 --name best-m03
learning_rate: 1.5e-4
seed: 2
