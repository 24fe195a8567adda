# ipre train-member --config paper/m10 --name paper-m10
features: v2
pooling: attention
seed: 10
