load(":rules.bzl", "KINDS", "precompiled_header")

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "sanitized",
    define_values = {"sanitized": "true"},
)

[
    precompiled_header(
        name = kind,
        copts = copts,
        header = "standard.h",
        deps = ["@conda//:absl"],
    )
    for kind, copts in KINDS.items()
    if kind != "messages"
]

cc_library(
    name = "standard_header",
    hdrs = ["standard.h"],
    visibility = ["//visibility:private"],
    deps = ["@conda//:absl"],
)

precompiled_header(
    name = "messages",
    copts = select({
        ":sanitized": [],
        "//conditions:default": KINDS["messages"],
    }),
    header = "messages.h",
    deps = [
        ":standard_header",
        "//proto:headers",
        "@conda//:grpc",
    ],
)
