# ipre train-member --config paper/m09 --name paper-m09
layout: joined
features: v2
seed: 9
