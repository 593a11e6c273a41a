load("//tools:unity.bzl", "unity_library")

# Other programs: starting them, reading what they print, and asking Slurm about a job.
unity_library(
    name = "processes",
    kind = "messages",
    visibility = ["//client/cli:__subpackages__"],
    deps = [
        "//client/cli/terminal",
        "//core:cluster_directory",
        "//core/disk",
        "//core/formats",
        "@conda//:absl",
    ],
)
