"""Compiler options for the code that every task passes through."""

# They inline and unroll it. They also keep fields that have just been stored one by one from being loaded
# as a vector, which stalls the processor.
TASK_PATH_COPTS = [
    "-O3",
    "-fno-semantic-interposition",
    "-fno-tree-vectorize",
]
