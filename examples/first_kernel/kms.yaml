# Fills a matrix with a kernel of our own, and compares its determinant with the known one.
# Needs --plugin first_kernel.so.
params: {n: 1000, rho: 0.5}
arrays:
  A: {rows: n, cols: n, tile: 128}
steps:
  - for: j in 0..A.tile_cols
    do:
      - for: i in 0..A.tile_rows
        do:
          - kms(A[i,j], rho=rho)
  - computed = logdet(A, assume=pos).logdet
  - expected = (n - 1) * log(1 - rho**2)
