cc_library(
    name = "state",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-O1"],  # bookkeeping: more would only slow the build
    visibility = [
        "//daemon:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core:basics",
        "//core/layout",
        "//core/signature",
        "//core/workflow:messages",
        "//core/workflow:program",
        "//daemon/journal",
        "//proto:link",
        "@conda//:absl",
    ],
)
