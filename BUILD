load("//tools/package:rules.bzl", "installed_files", "packages")

alias(
    name = "tileyard",
    actual = "//client/cli:tileyard",
)

alias(
    name = "tileyard-daemon",
    actual = "//daemon:tileyard-daemon",
)

alias(
    name = "tileyard-agent",
    actual = "//agent:tileyard-agent",
)

# The programs find each other, and the FFT plugin, by these places.
installed_files(
    name = "programs",
    files = {
        "bin/tileyard": ":tileyard",
        "bin/tileyard-agent": ":tileyard-agent",
        "bin/tileyard-daemon": ":tileyard-daemon",
        "lib/libtileyard_fft.so": "//kernels/fft:libtileyard_fft.so",
    },
    visibility = ["//tests:__subpackages__"],
)

# The tarball and the wheel, in bazel-bin/package/.
packages(
    name = "package",
    srcs = glob(
        [
            "client/python/**",
            "deploy/**",
            "docs/**",
            "examples/**",
        ],
        exclude = [
            "**/__pycache__/**",
            "client/python/tileyard/v1/**",
        ],
    ) + [
        "LICENSE",
        "README.md",
        "pixi.toml",
        "pyproject.toml",
        "//kernels/fft:files",
        "//kernels/sdk:files",
        "//proto:protos",
    ],
    programs = ":programs",
)
