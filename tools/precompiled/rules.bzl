"""The kinds of C++ code. Each has its compiler options, and a header that is precompiled with them."""

KINDS = {
    # Without fused multiply-adds, every width of vector gives the same bits.
    "arithmetic": ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"],
    # Nothing that handles messages is hot.
    "messages": ["-O1"],
    "standard": [],
    # Every task passes through this code, so it is inlined and unrolled. Fields that have just been stored one by one
    # must not be loaded as a vector, which stalls the processor.
    "task_path": ["-O3", "-fno-semantic-interposition", "-fno-tree-vectorize"],
}

# These are options of targets, and not of the whole build, so that it keeps the objects of generated code and of
# libraries. Those take long to instrument, and the faults would not be ours.
SANITIZERS = {
    # Abseil's hash tables must keep the prebuilt library's layout, and GCC cannot compile them with UBSan's null checks.
    # The other checks that are left out are a third of the compile time, and ASan catches most of what they would.
    "asan": [
        "-fsanitize=address,undefined",
        "-fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute,vptr,alignment,pointer-overflow,object-size",
        "-fno-sanitize-recover=all",
        "--param=asan-instrumentation-with-call-threshold=0",
        "-DNDEBUG_SANITIZER",
        "-Og",
        "-g1",
    ],
    "tsan": ["-fsanitize=thread", "-Wno-tsan", "-Og", "-g1"],
}

def _options(header, copts):
    # -fpch-deps lets Bazel see what the header includes.
    return copts + (["-include", "$(GENDIR)/tools/precompiled/%s/all.h" % header, "-fpch-deps", "-Winvalid-pch"] if header else [])

def compiled_as(kind, copts = [], deps = [], sanitized = True):
    """The `copts` and `deps` of a target of this kind. Under a sanitizer, all kinds have the same options.

    Args:
      kind: a key of KINDS, or None for no precompiled header.
      copts: the target's own options. With a kind, they must not change how code is generated.
      deps: the target's own.
      sanitized: whether the sanitizers instrument it. TSan instruments all messages, since it changes their layout.

    Returns:
      Keyword arguments for a C++ rule.
    """
    choices = {"//conditions:default": (kind, KINDS.get(kind, []))}
    for name, options in SANITIZERS.items():
        if not sanitized and (name, kind) != ("tsan", "messages"):
            continue
        header = kind and "%s_%s" % (kind if kind == "messages" else "standard", name)
        choices["//tools/precompiled:" + name] = (header, options)
    return {
        "copts": copts + select({when: _options(*choice) for when, choice in choices.items()}),
        "deps": deps + select({when: ["//tools/precompiled:" + header] if header else [] for when, (header, _) in choices.items()}),
    }

def _impl(ctx):
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    context = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context

    # GCC looks for the result beside the header.
    header = ctx.actions.declare_file(ctx.label.name + "/all.h")
    ctx.actions.symlink(output = header, target_file = ctx.file.header)
    result = ctx.actions.declare_file(header.basename + ".gch", sibling = header)
    dependencies = ctx.actions.declare_file(header.basename + ".d", sibling = header)

    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts +
                             ["-MD", "-MF", dependencies.path, "-x", "c++-header"],
        source_file = header.path,
        output_file = result.path,
        include_directories = context.includes,
        quote_include_directories = context.quote_includes,
        system_include_directories = context.system_includes,
        preprocessor_defines = context.defines,
        use_pic = True,
    )
    action = {"feature_configuration": features, "action_name": "c++-compile"}
    ctx.actions.run(
        executable = cc_common.get_tool_for_action(**action),
        arguments = cc_common.get_memory_inefficient_command_line(variables = variables, **action),
        env = cc_common.get_environment_variables(variables = variables, **action),
        use_default_shell_env = True,
        inputs = depset([header], transitive = [context.headers, toolchain.all_files]),
        outputs = [result, dependencies],
        mnemonic = "Precompile",
    )
    own = CcInfo(compilation_context = cc_common.create_compilation_context(headers = depset([header, result])))
    return [cc_common.merge_cc_infos(cc_infos = [own] + [dep[CcInfo] for dep in ctx.attr.deps])]

precompiled_header = rule(
    implementation = _impl,
    attrs = {
        "copts": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "header": attr.label(allow_single_file = [".h"], mandatory = True),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
)
