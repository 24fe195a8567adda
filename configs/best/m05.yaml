# ipre train-member --config best/m05 --name best-m05
max_sentences: 3
na_drop: 0.85
seed: 5
