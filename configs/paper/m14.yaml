# ipre train-member --config paper/m14 --name paper-m14
encoder: ernie
pooling: attention
seed: 14
