# ipre train-member --config paper/m12 --name paper-m12
layout: joined
encoder: ernie
seed: 12
