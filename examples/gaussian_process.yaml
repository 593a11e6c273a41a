# A Gaussian process with a Matérn covariance: the log-likelihood of n observations, and the predicted mean and
# variance at m new points. For your own data, load X, y and Xnew with {file: ...} and drop the first step.
params: {n: 2000, m: 100, nu: 1.5, length: 0.3, variance: 1.0, nugget: 1e-2}
arrays:
  X: {rows: n, cols: 2, fill: random, seed: 1}
  Xnew: {rows: m, cols: 2, fill: random, seed: 2}
steps:
  - y = sin(3 * sum(X, axis=1))
  # K stores one triangle, and its factor takes its place.
  - K = pairwise(X, kernel=matern, nu=nu, length=length, variance=variance, nugget=nugget)
  - L = cholesky(K, overwrite=true)
  - z = solve_triangular(L, y)
  - log_likelihood = -norm(z) ** 2 / 2 - sum(log(diagonal(L))) - X.rows * log(2 * pi) / 2
  - V = solve_triangular(L, pairwise(X, Xnew, kernel=matern, nu=nu, length=length, variance=variance))
  - mean = matmul(V, z, trans_a=t)
  - spread = variance - sum(V * V, axis=0)
outputs: {mean: mean.npy, spread: variance.npy}
