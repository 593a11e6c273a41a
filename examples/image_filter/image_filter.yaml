# Sums each pixel with its eight neighbours. Needs --plugin image_filter.so.
params: {n: 1000}
arrays:
  Image: {rows: n, cols: n, tile: n, fill: random}
  Filter: {rows: 3, cols: 3, fill: ones}
steps:
  - image_filter(Image, Filter)
outputs:
  Image: filtered.npy
