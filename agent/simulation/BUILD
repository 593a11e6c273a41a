cc_library(
    name = "simulation",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//agent:parts"],
    deps = [
        "//agent/host",
        "//agent/survey",
        "//core:basics",
        "//core/plan",
        "@conda//:absl",
    ],
)
