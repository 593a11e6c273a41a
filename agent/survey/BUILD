cc_library(
    name = "survey",
    srcs = [
        "graph_writer.cc",
        "surveyor.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//agent:parts"],
    deps = [
        "//agent/host",
        "//core/plan",
        "@conda//:absl",
    ],
)
