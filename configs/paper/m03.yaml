# ipre train-member --config paper/m03 --name paper-m03
encoder: bert-wwm
pooling: attention
seed: 3
