# ipre train-member --config best/m04 --name best-m04
encoder: xlm-roberta
learning_rate: 1.0e-4
seed: 4
