# One task, whose subtasks spread over the cores of its agent. Needs --plugin fibonacci.so.
params: {n: 30}
arrays:
  R: {rows: 1, type: int64}
steps:
  - fibonacci(R[0], n=n)
  - result = element(R, 0)
