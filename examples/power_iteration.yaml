# The largest eigenvalue of a random matrix. `tileyard steer` can change `tolerance` while it runs.
params: {n: 1000, tolerance: 1e-10}
arrays:
  A: {rows: n, cols: n, fill: random, seed: 1}
  x: {rows: n, fill: ones}
steps:
  - repeat: 100
    do:
      - y = matmul(A, x)
      - eigenvalue = norm(y)
      - y = y / eigenvalue
      - change = norm(y - x)
      - swap(x, y)
    until: change < tolerance
outputs: {x: eigenvector.npy}
