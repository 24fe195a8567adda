# ipre train-member --config paper/m15 --name paper-m15
layout: joined
encoder: ernie
features: v2
dense: true
seed: 15
