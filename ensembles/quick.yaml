# ipre run quick --jobs 2
# Two default members, cut to 9 layers of which 4 learn.
members:
  - quick/m01
  - quick/m02
