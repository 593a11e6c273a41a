package(default_visibility = ["//core:users"])

cc_library(
    name = "messages",
    srcs = ["messages.cc"],
    hdrs = ["messages.h"],
    deps = [
        "//core/layout",
        "//proto:workflow",
    ],
)

cc_library(
    name = "runtime",
    hdrs = ["runtime.h"],
    deps = ["//kernels/sdk"],
)
