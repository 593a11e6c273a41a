cc_binary(
    name = "tileyard",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    # Nothing here is hot, and CLI11 takes long to optimise.
    copts = ["-O1"],
    visibility = ["//visibility:public"],
    deps = [
        "//client/cpp:client",
        "//core:basics",
        "//core:cluster_directory",
        "//core/formats",
        "//core/layout",
        "//core/signature",
        "//core/workflow:download_label",
        "//core/workflow:messages",
        "//core/workflow:workflow_file",
        "//proto:link",
        "@conda//:absl",
        "@conda//:cli11",
        "@conda//:json",
    ],
)
