workspace(name = "tileyard")

load("//third_party:conda.bzl", "conda_repository")

conda_repository(name = "conda")
