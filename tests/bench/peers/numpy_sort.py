"""numpy.sort of N random 64-bit keys, in a process of its own, so that its instruction set can be chosen."""

import json
import sys
import time

import numpy as np


def main(n):
    keys = np.random.default_rng(1).integers(2**63, size=n)
    total = keys.sum()
    start = time.perf_counter()
    keys.sort()
    seconds = time.perf_counter() - start
    if keys.sum() != total or not (keys[:-1] <= keys[1:]).all():
        sys.exit("error: wrong result")
    print(json.dumps({"seconds": seconds, "keys_per_s": n / seconds}))


if __name__ == "__main__":
    main(int(sys.argv[2]))
