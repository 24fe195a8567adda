# ipre demo
members:
  - demo/m01
  - demo/m02
  - demo/m03
