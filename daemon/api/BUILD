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
    copts = ["-O1"],
    deps = [
        "//daemon/state",
        "//proto:standard",
    ],
)
