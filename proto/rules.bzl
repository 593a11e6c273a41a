"""Generates C++ from .proto files with the environment's protoc."""

load("//tools/precompiled:rules.bzl", "compiled_as")

_PROTOC = "$(location @conda//:bin/protoc) -Iproto -I$$(dirname $(location @conda//:bin/protoc))/../include"

def cc_proto(name, srcs, deps, grpc = False, **kwargs):
    """A library of the messages in `srcs`, or with `grpc` of their services.

    Args:
      name: the library's name.
      srcs: .proto files of this package.
      deps: the libraries of the messages that they import.
      grpc: whether to generate services instead of messages.
      **kwargs: passed on to cc_library.
    """
    stems = [src[:-len(".proto")] + (".grpc.pb" if grpc else ".pb") for src in srcs]
    output = "--cpp_out=$(RULEDIR)"
    if grpc:
        output = "--grpc_out=$(RULEDIR) --plugin=protoc-gen-grpc=$(location @conda//:bin/grpc_cpp_plugin)"
    for src, stem in zip(srcs, stems):
        native.genrule(
            name = "generate_" + stem.replace("/", "_"),
            srcs = [":protos"] + ([] if src.startswith("tileyard/") else [src]),
            outs = [stem + ".h", stem + ".cc"],
            cmd = "%s %s proto/%s" % (_PROTOC, output, src),
            tools = ["@conda//:bin/grpc_cpp_plugin", "@conda//:bin/protoc"],
        )
    native.cc_library(
        name = name,
        srcs = [stem + ".cc" for stem in stems],
        hdrs = [stem + ".h" for stem in stems],
        includes = ["."],
        **(kwargs | compiled_as("messages", ["-w"], deps, sanitized = False))
    )
