# ipre train-member --config paper/m14 --name paper-m14
layout: joined
encoder: ernie
pooling: attention
seed: 14
