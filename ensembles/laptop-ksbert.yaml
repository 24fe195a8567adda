# ipre run laptop-ksbert
# The fifteen members of `laptop`, reused where they are trained already, and KSBERT.
selection: paper
members:
  - laptop/m01
  - laptop/m02
  - laptop/m03
  - laptop/m04
  - laptop/m05
  - laptop/m06
  - laptop/m07
  - laptop/m08
  - laptop/m09
  - laptop/m10
  - laptop/m11
  - laptop/m12
  - laptop/m13
  - laptop/m14
  - laptop/m15
  - laptop/ksbert
