# Needs --plugin monte_carlo_pi.so.
params: {trials: 10000000, teams: 2}
steps:
  - estimate = monte_carlo_pi(trials, teams)
