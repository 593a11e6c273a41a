cc_library(
    name = "fabric",
    srcs = [
        "endpoint.cc",
        "endpoint.h",
        "fabric.cc",
        "mailbox.cc",
        "network.cc",
        "provider.cc",
    ],
    hdrs = [
        "fabric.h",
        "mailbox.h",
        "network.h",
        "provider.h",
    ],
    visibility = ["//agent:parts"],
    deps = [
        "//agent/memory",
        "//agent/pool",
        "//core/plan",
        "@conda//:absl",
        "@conda//:fabric",
    ],
)
