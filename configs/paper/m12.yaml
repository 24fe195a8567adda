# ipre train-member --config paper/m12 --name paper-m12
encoder: ernie
seed: 12
