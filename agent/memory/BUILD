cc_library(
    name = "memory",
    srcs = [
        "free_ranges.cc",
        "host_memory.cc",
        "partition.cc",
        "segment.cc",
        "store.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//agent:parts"],
    deps = [
        "//core:basics",
        "//core/layout",
        "//core/plan",
        "@conda//:absl",
    ],
)
