# ipre train-member --config paper/m05 --name paper-m05
layout: joined
encoder: bert-wwm
dense: true
seed: 5
