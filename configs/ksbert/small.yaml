# ipre train-member --config ksbert/small --data YOUR_DATA
# Three layers: minutes on a CPU for a few thousand Chinese sentences.
kind: ksbert
layers: 3
freeze_embeddings: true
epochs: 3
learning_rate: 2.0e-4
head_learning_rate: 1.0e-3
