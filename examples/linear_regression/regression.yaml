# Fits y = intercept + X slopes by map-reduce, in one pass over the rows:
#
#   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/linear_regression/linear_regression.cc -o regression.so
#   tileyard submit examples/linear_regression/regression.yaml --plugin regression.so
params: {n: 100000}
arrays:
  X: {rows: n, cols: 3, fill: normal, seed: 1}
  noise: {rows: n, fill: normal, seed: 2}
  truth: {data: [2, -1, 0.5]}
steps:
  - y = 4 + matmul(X, truth) + 0.1 * noise
  - terms = X.cols + 1
  - sums = map_reduce(X, "normal_equations", B=y, rows=terms, cols=terms + 1)
  - fit = solve(slice(sums, 0, terms, 0, terms), as_vector(slice(sums, 0, terms, terms, 1)), assume=pos)
  - intercept = element(fit, 0)
  - slopes = slice(fit, 1, X.cols)
outputs: {slopes: {reply: true}}
