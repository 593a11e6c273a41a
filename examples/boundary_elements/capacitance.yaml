# The charge on a sphere at unit potential. In these units, the capacitance tends to the radius.
# Needs --plugin boundary_elements.so.
params: {n: 2000, b: 256, radius: 1}
arrays:
  mesh: {rows: n, cols: 4, tile: n, tile_width: 4, distribution: replicated}
  A: {rows: n, cols: n, tile: b}
  potential: {rows: n, tile: b, fill: ones}
steps:
  - sphere_mesh(mesh[0,0], radius=radius)
  - for: j in 0..A.tile_cols
    do:
      - for: i in 0..A.tile_rows
        do:
          - single_layer(mesh[0,0], A[i,j])
  - charges = solve(A, potential)
  - capacitance = sum(charges) / (4*pi)
