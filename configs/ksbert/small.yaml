# ipre train-member --config ksbert/small --data YOUR_DATA
# Three layers: minutes on a CPU for a few thousand Chinese sentences.
kind: ksbert
layers: 3
freeze_embeddings: true
epochs: 3
batch_size: 8
learning_rate: 3.0e-4
head_learning_rate: 1.0e-3
# A long Chinese sentence has over a thousand spans, and a short run should see more of them.
negative_entities: 200
