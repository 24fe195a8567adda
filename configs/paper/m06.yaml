# ipre train-member --config paper/m06 --name paper-m06
encoder: bert-wwm
features: v2
seed: 6
