cc_library(
    name = "disk",
    hdrs = [
        "descriptor.h",
        "journal_name.h",
    ],
    visibility = ["//core:users"],
)
