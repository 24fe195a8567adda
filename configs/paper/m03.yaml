# ipre train-member --config paper/m03 --name paper-m03
layout: joined
encoder: bert-wwm
pooling: attention
seed: 3
