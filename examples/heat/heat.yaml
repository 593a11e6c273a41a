# Heat spreads from the top edge of a plate until nothing changes. The centre ends at a quarter of the top.
#   c++ -std=c++20 -O3 -shared -fPIC -I kernels/sdk examples/heat/heat.cc -o heat.so
#   tileyard submit examples/heat/heat.yaml --plugin ./heat.so
params: {n: 65, b: 33, rate: 0.24, tolerance: 1e-4}
arrays:
  U: {rows: n, cols: n, tile: b, fill: zeros}
steps:
  - for: i in 0..U.tile_rows
    do:
      - for: j in 0..U.tile_cols
        do:
          - heat_top(U[i,j], 100)
  - repeat: 10000
    do:
      - V = copy(U)
      - stencil(U, diffuse, sweeps=200, p1=rate)
      - change = norm(U - V, ord=max)
    until: change < tolerance
  - centre = element(U, n // 2, n // 2)
outputs: {U: plate.npy}
