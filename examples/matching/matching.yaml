# A random graph, whose edges are the positive entries off the diagonal. Needs --plugin matching.so.
params: {n: 1000}
arrays:
  W: {rows: n, cols: n, fill: spd}
  Mates: {rows: n, type: int64}
steps:
  - matching(W, Mates)
outputs:
  W: weights.npy
  Mates: mates.npy
