# ipre run trunk --jobs 2
# Fifteen one-pass members of 9 layers, which compute and store their lower 6 once.
members:
  - trunk/m01
  - trunk/m02
  - trunk/m03
  - trunk/m04
  - trunk/m05
  - trunk/m06
  - trunk/m07
  - trunk/m08
  - trunk/m09
  - trunk/m10
  - trunk/m11
  - trunk/m12
  - trunk/m13
  - trunk/m14
  - trunk/m15
