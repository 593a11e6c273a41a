filegroup(
    name = "scripts",
    srcs = glob(["*.py"]) + ["//tools:stubs.sh"],
    visibility = ["//visibility:public"],
)
