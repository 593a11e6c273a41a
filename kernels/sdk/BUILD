cc_library(
    name = "sdk",
    hdrs = glob(["tileyard/*.h"]),
    includes = ["."],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "team",
    hdrs = glob(["tileyard/team/*.h"]),
    visibility = ["//visibility:public"],
    deps = [":sdk"],
)

cc_library(
    name = "arrays",
    hdrs = ["tileyard/arrays/ndarray.h"],
    visibility = ["//visibility:public"],
    deps = [":sdk"],
)

filegroup(
    name = "files",
    srcs = glob(["tileyard/**"]),
    visibility = ["//visibility:public"],
)
