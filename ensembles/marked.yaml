# ipre run marked --jobs 2
# Two marked members of 9 layers and two of full depth. Unlike best, they use no outside data.
members:
  - quick/m01
  - quick/m02
  - best/m03
  - best/m04
