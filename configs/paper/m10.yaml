# ipre train-member --config paper/m10 --name paper-m10
layout: joined
features: v2
pooling: attention
seed: 10
