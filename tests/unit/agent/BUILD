load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "agent_test",
    size = "medium",
    deps = [
        "//agent/executor",
        "//agent/files",
        "//agent/survey",
        "@conda//:catch2",
    ],
)
