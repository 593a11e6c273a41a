cc_library(
    name = "disk",
    srcs = ["remover.cc"],
    hdrs = [
        "descriptor.h",
        "file_mark.h",
        "journal_name.h",
        "remover.h",
    ],
    visibility = ["//core:users"],
)
