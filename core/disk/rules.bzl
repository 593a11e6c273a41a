"""Generates C++ for the messages of a stored format."""

load("//tools/precompiled:rules.bzl", "compiled_as")

_PROTOC = "$(location @conda//:bin/protoc) -Iproto -I. -I$$(dirname $(location @conda//:bin/protoc))/../include"

def stored_proto(name, deps, lite = False):
    """A library of the messages in NAME.proto, which may import those of the API.

    Args:
      name: the library's name, and the stem of the file.
      deps: passed on to cc_library.
      lite: whether to leave out reflection.
    """
    native.genrule(
        name = "generate_" + name,
        srcs = [name + ".proto", "//proto:protos"],
        outs = [name + ".pb.h", name + ".pb.cc"],
        cmd = "%s --cpp_out=%s$(GENDIR) $(location %s.proto)" % (_PROTOC, "lite:" if lite else "", name),
        tools = ["@conda//:bin/protoc"],
    )
    native.cc_library(
        name = name,
        srcs = [name + ".pb.cc"],
        hdrs = [name + ".pb.h"],
        **compiled_as("messages", ["-w"], deps, sanitized = False)
    )
