# ipre run best --jobs 2
# Both start from people, which was trained on outside data. One goes on to learn train and the folds of dev.
members:
  - from-people/folds
  - from-people/as-it-is
