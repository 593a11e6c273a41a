load("//proto:precompiled.bzl", "PRECOMPILED")

cc_library(
    name = "state",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = PRECOMPILED,
    visibility = [
        "//daemon:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core:basics",
        "//core/layout",
        "//core/plan",
        "//core/signature",
        "//core/workflow:messages",
        "//core/workflow:program",
        "//daemon/journal",
        "//proto:link",
        "//proto:precompiled",
        "@conda//:absl",
    ],
)
