cc_library(
    name = "disk",
    hdrs = ["descriptor.h"],
    visibility = ["//core:users"],
)
