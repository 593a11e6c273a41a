"""HPL, out of Debian's hpcc. Called as: hpl.py COMMAND... lu N BLOCK, where COMMAND starts hpcc's two ranks.

hpcc cannot skip its other tests, and sizes them by HPL's matrix, so they would take minutes. But it reads its
input twice for them and then once more for HPL. The first two readings get a tiny matrix, through pipes.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

# hpcc takes the first word of each line. Those not in braces are from its own example.
INPUT = """\
HPLinpack benchmark input file
for Tileyard's benchmark
HPL.out  output file
8        device
1        number of orders
{n}      order
1        number of block sizes
{block}  block size
0        ranks in row-major order
1        number of grids
{rows}   rows of the grid
{cols}   columns of the grid
16.0     threshold of the residual
1        number of panel factorisations
2        right-looking
1        number of widths that end the recursion
4        that width
1        number of ways to split a panel
2        in two
1        number of recursive factorisations
1        Crout
1        number of broadcasts
1        modified ring
1        number of depths
{depth}  depth of the look-ahead
2        mixed swapping
64       its threshold
0        L1 is transposed
0        U is transposed
1        equilibration
8        alignment
separator
0        further orders for PTRANS
0        those orders
0        further block sizes for PTRANS
0        those block sizes
"""


def serve(path, early, last):
    """Whoever opens `path` reads the next of the texts `early`, and after those `last`."""
    successor = path.with_suffix(".next")

    def answer():
        for position, text in enumerate(early, 1):
            with path.open("w") as pipe:  # waits for a reader
                if position < len(early):
                    os.mkfifo(successor)
                else:
                    successor.write_text(last)
                successor.replace(path)
                pipe.write(text)

    os.mkfifo(path)
    threading.Thread(target=answer, daemon=True).start()


def main(command, n, block):
    rows, depth = int(os.environ.get("PEERS_GRID_ROWS", "1")), os.environ.get("PEERS_LOOKAHEAD", "1")
    shape = {"rows": rows, "cols": 2 // rows, "depth": depth}
    tiny, real = INPUT.format(n=256, block=64, **shape), INPUT.format(n=n, block=block, **shape)
    with tempfile.TemporaryDirectory(prefix="tileyard-bench-") as folder:
        serve(Path(folder, "hpccinf.txt"), [tiny, tiny], real)
        subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True, timeout=500)
        output = Path(folder, "hpccoutf.txt").read_text()
    summary = dict(re.findall(r"^HPL_(\w+)=(\S+)$", output, re.MULTILINE))
    if (summary["N"], summary["NB"]) != (str(n), str(block)):
        sys.exit("error: this hpcc does not read its input again for HPL")
    check = re.search(r"^\|\|Ax-b\|\|.*= *(\S+) \.+ PASSED$", output, re.MULTILINE)
    if not check:
        sys.exit("error: wrong result")
    seconds = float(summary["time"])
    figures = {"seconds": seconds, "gflops": 2 * n**3 / 3e9 / seconds, "scaled_residual": float(check[1])}
    print(json.dumps({"job": "lu", "n": n, "tile": block} | figures))


if __name__ == "__main__":
    main(sys.argv[1:-3], int(sys.argv[-2]), int(sys.argv[-1]))
