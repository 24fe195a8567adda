# ipre train-member --config ksbert
kind: ksbert
