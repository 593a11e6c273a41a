load("//proto:precompiled.bzl", "PRECOMPILED")

package(default_visibility = [
    "//daemon:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "api",
    srcs = glob(["*.cc"]) + [
        "duration.h",
        "handler.h",
        "page.h",
    ],
    hdrs = ["method.h"],
    copts = PRECOMPILED,
    deps = [
        "//daemon/state",
        "//proto:precompiled",
        "//proto:standard",
        "//proto:storage_numbers",
    ],
)
