"""C++ targets whose sources are compiled as one file.

Most of a file's compile time goes into the headers that it shares with its neighbours. The price is that the names in
a target's anonymous namespaces must differ, and that a macro lasts beyond its file.
"""

load("//tools/precompiled:rules.bzl", "compiled_as")

def _joined(name, srcs, parts):
    """Returns `srcs` with its .cc files joined into `parts` files, in which errors keep their places."""
    sources = sorted([src for src in srcs if src.endswith(".cc")])
    if len(sources) <= parts:
        return srcs
    joined = []
    for part in range(parts):
        joined.append("%s_unity_%d.cc" % (name, part))
        native.genrule(
            name = "join_%s_%d" % (name, part),
            srcs = sources[part * len(sources) // parts:(part + 1) * len(sources) // parts],
            outs = joined[-1:],
            cmd = """awk 'FNR == 1 { print "#line 1 \\"" FILENAME "\\"" } 1' $(SRCS) >$@""",
            visibility = ["//visibility:private"],
        )
    return joined + [src for src in srcs if src not in sources]

def _arguments(name, srcs, kind = "standard", parts = 1, copts = [], deps = [], sanitized = True, **others):
    return dict(others, name = name, srcs = _joined(name, srcs, parts), **compiled_as(kind, copts, deps, sanitized))

def unity_library(name, srcs = None, hdrs = None, **kwargs):
    """A cc_library, by default of all the files in its folder.

    Args:
      name: the target's name.
      srcs: its sources and private headers.
      hdrs: its public headers.
      **kwargs: those of cc_library, and three more. `kind`, by default "standard", and `sanitized` are as in
        precompiled/rules.bzl.
        `parts` is how many files to compile: more of them cost time in all, and save it after a small change.
    """
    hdrs = native.glob(["*.h"]) if hdrs == None else hdrs
    native.cc_library(hdrs = hdrs, **_arguments(name, srcs or native.glob(["*.cc"]), **kwargs))

def unity_binary(name, srcs = None, **kwargs):
    """A cc_binary. The arguments are those of unity_library."""
    native.cc_binary(**_arguments(name, srcs or native.glob(["*.cc", "*.h"]), **kwargs))

def unity_test(name, srcs = None, **kwargs):
    """A cc_test. The arguments are those of unity_library."""
    native.cc_test(**_arguments(name, srcs or native.glob(["*.cc", "*.h"]), **kwargs))
