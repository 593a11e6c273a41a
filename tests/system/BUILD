# It reads the checkout itself, and starts clusters, so Bazel neither isolates it nor keeps its result.
sh_test(
    name = "system_test",
    size = "enormous",
    srcs = ["run.sh"],
    data = ["//:programs"],
    env_inherit = ["HOME"],
    tags = [
        "exclusive",
        "external",
        "local",
    ],
)
