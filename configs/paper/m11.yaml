# ipre train-member --config paper/m11 --name paper-m11
features: v1
dense: true
seed: 11
