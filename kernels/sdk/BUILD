cc_library(
    name = "sdk",
    hdrs = glob(["tileyard/*.h"]),
    includes = ["."],
    visibility = ["//visibility:public"],
)

filegroup(
    name = "files",
    srcs = glob(["tileyard/*"]),
    visibility = ["//visibility:public"],
)
