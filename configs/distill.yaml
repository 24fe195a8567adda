# ipre distill
# The teacher's sentences are drawn once, as for one epoch; every epoch then goes through them all.
max_sentences: 4
batch_size: 32
