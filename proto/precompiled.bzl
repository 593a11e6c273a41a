"""Precompiles a header with the flags of the present configuration."""

# Nothing that handles messages is hot. The rest is what .bazelrc gives files with hash tables under ASan.
_FLAGS = ["-O1", "-DNDEBUG_SANITIZER", "-fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute"]

# The copts of a target that depends on //proto:precompiled. -fpch-deps lets Bazel see what the header includes.
PRECOMPILED = _FLAGS + ["-include", "$(GENDIR)/proto/precompiled/precompiled.h", "-fpch-deps", "-Winvalid-pch"]

def _impl(ctx):
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    context = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).compilation_context

    # GCC looks for the result beside the header.
    header = ctx.actions.declare_file("precompiled/" + ctx.file.header.basename)
    ctx.actions.symlink(output = header, target_file = ctx.file.header)
    result = ctx.actions.declare_file(header.basename + ".gch", sibling = header)
    dependencies = ctx.actions.declare_file(header.basename + ".d", sibling = header)

    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + _FLAGS +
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
        "deps": attr.label_list(providers = [CcInfo]),
        "header": attr.label(allow_single_file = [".h"], mandatory = True),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
)
