# ipre train-member --config paper/m06 --name paper-m06
layout: joined
encoder: bert-wwm
features: v2
seed: 6
