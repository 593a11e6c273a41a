"""Rules that lay out the programs, and pack them."""

load("@conda//:prefix.bzl", "PREFIX")

def installed_files(name, files, **kwargs):
    """Copies each target of `files` to the path that is its key.

    Args:
      name: the name of the group of copies.
      files: targets of one file each, by path.
      **kwargs: passed on to filegroup.
    """
    for path, target in files.items():
        native.genrule(name = "install_" + path, srcs = [target], outs = [path], cmd = "cp $< $@", tags = ["no-cache"])
    native.filegroup(name = name, srcs = files.keys(), **kwargs)

def _packages_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run_shell(
        command = 'python tools/package/main.py package --no-build --output "$PWD/%s"' % folder.path,
        env = {"PATH": PREFIX + "/bin:/usr/bin:/bin", "TILEYARD_BIN": ctx.bin_dir.path + "/bin"},
        inputs = ctx.files.srcs + ctx.files.programs + ctx.files._scripts,
        outputs = [folder],
        execution_requirements = {"no-cache": ""},
        mnemonic = "Package",
    )
    return [DefaultInfo(files = depset([folder]))]

packages = rule(
    implementation = _packages_impl,
    attrs = {
        "programs": attr.label(mandatory = True),
        "srcs": attr.label_list(allow_files = True, doc = "All else that goes into the packages."),
        "_scripts": attr.label(default = "//tools/package:scripts"),
    },
)
