# ipre train-member --config paper/m09 --name paper-m09
features: v2
seed: 9
