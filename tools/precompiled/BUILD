load(":rules.bzl", "KINDS", "SANITIZERS", "precompiled_header")

package(default_visibility = ["//visibility:public"])

[
    config_setting(
        name = name,
        define_values = {"sanitizer": name},
    )
    for name in SANITIZERS
]

cc_library(
    name = "standard_header",
    hdrs = ["standard.h"],
    visibility = ["//visibility:private"],
    deps = ["@conda//:absl"],
)

VARIANTS = KINDS | {
    "%s_%s" % (kind, name): copts
    for kind in [
        "standard",
        "messages",
    ]
    for name, copts in SANITIZERS.items()
}

[
    precompiled_header(
        name = name,
        copts = copts,
        header = "messages.h" if name.startswith("messages") else "standard.h",
        tags = ["manual"],
        deps = [
            ":standard_header",
            "//proto:headers",
            "@conda//:grpc",
        ] if name.startswith("messages") else ["@conda//:absl"],
    )
    for name, copts in VARIANTS.items()
]
