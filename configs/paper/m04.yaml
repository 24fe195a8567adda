# ipre train-member --config paper/m04 --name paper-m04
layout: joined
encoder: bert-wwm
features: v2
dense: true
seed: 4
