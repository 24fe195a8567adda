# ipre run quick --jobs 2
# The first two members of trunk, which reuses them.
members:
  - trunk/m01
  - trunk/m02
