cc_test(
    name = "layout_test",
    size = "small",
    srcs = ["layout_test.cc"],
    deps = [
        "//core:basics",
        "//core/layout",
        "@conda//:catch2",
    ],
)
