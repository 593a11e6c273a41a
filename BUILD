# The three programs, and the FFT plugin that agents load.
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
