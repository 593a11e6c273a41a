load("//core/disk:rules.bzl", "stored_proto")

stored_proto(
    name = "records",
    deps = ["//proto:api"],
)

cc_library(
    name = "journal",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-O1"],
    visibility = [
        "//daemon:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":records",
        "//core:basics",
        "//core/disk",
        "//proto:link",
        "@conda//:absl",
        "@conda//:sqlite",
    ],
)
