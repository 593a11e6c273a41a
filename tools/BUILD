exports_files(["stubs.sh"])
