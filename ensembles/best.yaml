# ipre run best --jobs 2
# All three start from people, which was trained on outside data. Two go on to learn train and the folds of dev.
members:
  - from-people/m01
  - from-people/m02
  - from-people/as-it-is
