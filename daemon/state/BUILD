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
        "//core/disk",
        "//core/layout",
        "//core/plan",
        "//core/signature",
        "//core/workflow:download_label",
        "//core/workflow:messages",
        "//core/workflow:program",
        "//core/workflow:unwritten_name",
        "//daemon/journal",
        "//proto:link",
        "//proto:precompiled",
        "//proto:storage_numbers",
        "@conda//:absl",
    ],
)
