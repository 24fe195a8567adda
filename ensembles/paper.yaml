# ipre run paper
# The winning system of CCKS 2019 IPRE: fifteen full-depth members. Wants a GPU.
selection: paper
members:
  - paper/m01
  - paper/m02
  - paper/m03
  - paper/m04
  - paper/m05
  - paper/m06
  - paper/m07
  - paper/m08
  - paper/m09
  - paper/m10
  - paper/m11
  - paper/m12
  - paper/m13
  - paper/m14
  - paper/m15
