# ipre run best --jobs 2
# The members of quick, which are reused if trained, and two of full depth.
members:
  - quick/m01
  - quick/m02
  - best/m03
  - best/m04
