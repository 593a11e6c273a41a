load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "plan_test",
    size = "medium",
    deps = [
        "//core/plan",
        "//core/store",
        "@conda//:catch2",
    ],
)
