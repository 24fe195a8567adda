# ipre train-member --data YOUR_DATA
# The default for tables and OpenNRE files, which are smaller than IPRE and seldom 94% NA.
epochs: 6
na_drop: auto
oversample_to: 0
max_sentences: 4
context: all
