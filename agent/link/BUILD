cc_library(
    name = "link",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//agent:parts"],
    deps = [
        "//agent/pool:synchronisation",
        "//core:cluster_directory",
        "//proto:link_grpc",
        "//proto:transport",
    ],
)
