# Needs --plugin clip.so.
params: {n: 100000, limit: 2}
arrays:
  x: {rows: n, tile: 4096, fill: normal}
steps:
  - for: i in 0..x.tile_rows
    do:
      - clip(x[i], low=-limit, high=limit)
  - largest = norm(x, ord=max)
