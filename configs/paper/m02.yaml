# ipre train-member --config paper/m02 --name paper-m02
layout: joined
encoder: bert-wwm
features: v2
pooling: attention
dense: true
seed: 2
