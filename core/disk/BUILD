cc_library(
    name = "disk",
    hdrs = [
        "descriptor.h",
        "file_mark.h",
        "journal_name.h",
    ],
    visibility = ["//core:users"],
)
