# ipre train-member --config paper/m11 --name paper-m11
layout: joined
features: v1
dense: true
seed: 11
