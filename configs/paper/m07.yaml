# ipre train-member --config paper/m07 --name paper-m07
layout: joined
seed: 7
