#include "core/formats/npz/reader.h"

#include <absl/strings/strip.h>

#include <algorithm>

#include "core/formats/input_file.h"
#include "core/formats/member_names.h"
#include "core/formats/npy/reader.h"
#include "core/formats/npz/zip_directory.h"
#include "core/formats/npz/zip_member.h"

namespace tileyard {
namespace {

// What numpy.load calls the member, after a "/".
std::string array_name(std::string_view member) {
  return absl::StrCat("/", absl::StripSuffix(absl::StripPrefix(member, "/"), ".npy"));
}

bool is_scipy_sparse(const std::vector<std::string>& names) {
  const auto has = [&](std::string_view name) { return std::ranges::find(names, name) != names.end(); };
  return has("/format") && has("/shape") && has("/data") &&
         (has("/indptr") || has("/row") || has("/coords") || has("/offsets"));
}

absl::StatusOr<ZipEntry> choose_member(const ZipDirectory& directory, const MatrixPath& path) {
  const std::string wanted = array_name(path.member);
  std::vector<std::string> names;
  // Of several with one name, the last counts, as in NumPy.
  std::optional<ZipEntry> chosen;
  absl::Status listed = directory.for_each([&](const ZipEntry& entry) {
    if (!entry.name.ends_with(".npy")) return;
    std::string name = array_name(entry.name);
    if (path.member.empty() || name == wanted) chosen = entry;
    if (names.size() <= kMostNamesListed && std::ranges::find(names, name) == names.end())
      names.push_back(std::move(name));
  });
  if (!listed.ok()) return listed;
  if (chosen && (!path.member.empty() || names.size() == 1)) return *std::move(chosen);
  if (is_scipy_sparse(names)) {
    return bad_file(path.file, " holds a sparse matrix, as scipy.sparse.save_npz writes it. Load it with ",
                    "scipy.sparse.load_npz, then give it to yard.sparse, or save it as .mtx with ",
                    "scipy.io.mmwrite.");
  }
  return no_such_member(path, ".npy member", std::move(names));
}

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> open_npz(const MatrixPath& path) {
  absl::StatusOr<Descriptor> file = open_input(path.file);
  if (!file.ok()) return file.status();
  const absl::StatusOr<ZipDirectory> directory = ZipDirectory::find(file->number(), path.file);
  if (!directory.ok()) return directory.status();
  const absl::StatusOr<ZipEntry> entry = choose_member(*directory, path);
  if (!entry.ok()) return entry.status();
  const absl::StatusOr<Index> offset = directory->data_offset(*entry);
  if (!offset.ok()) return offset.status();
  const std::string name = absl::StrCat(path.file, ":", array_name(entry->name));
  absl::StatusOr<std::unique_ptr<ByteSource>> bytes =
      open_zip_member(*std::move(file), *entry, *offset, name);
  if (!bytes.ok()) return bytes.status();
  return open_npy(*std::move(bytes), name);
}

}  // namespace tileyard
