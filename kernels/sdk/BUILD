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
    hdrs = glob(["tileyard/arrays/*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        ":sdk",
        ":team",
    ],
)

filegroup(
    name = "files",
    srcs = glob(["tileyard/**"]),
    visibility = ["//visibility:public"],
)
