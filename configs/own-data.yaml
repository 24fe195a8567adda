# ipre train-member --data YOUR_DATA
# The default for tables and OpenNRE files, which are smaller than IPRE and seldom 94% NA.
layout: marked
features: v2
pooling: attention
dense: true
freeze_embeddings: true
epochs: 6
learning_rate: 5.0e-5
oversample_to: 0
na_drop: auto
