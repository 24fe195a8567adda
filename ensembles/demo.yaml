# ipre demo
members:
  - demo/m01
  - demo/m02
  - demo/m03
# The sample is easy, so good members agree on nearly every bag. Keep them, to show the averaging.
max_similarity: 0.99
