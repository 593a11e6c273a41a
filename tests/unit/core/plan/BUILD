cc_test(
    name = "plan_test",
    size = "medium",
    srcs = [
        "planner_test.cc",
        "simulation.cc",
        "simulation.h",
    ],
    deps = [
        "//core/plan",
        "@conda//:catch2",
    ],
)
