#include "core/formats/hdf5/parts.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <sys/resource.h>

#include <array>
#include <filesystem>

#include "core/formats/input_file.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestSource = 16;
// How far to look beyond a missing one of a series of numbered sources.
constexpr hsize_t kLongestGap = 100;

// Calls one of the library's functions that end in a buffer and its size, and return the text's length.
template <class Get, class... Arguments>
std::string text_from(Get get, Arguments... arguments) {
  std::string text(std::max<ssize_t>(get(arguments..., nullptr, 0), 0), '\0');
  if (!text.empty()) get(arguments..., text.data(), text.size() + 1);
  return text;
}

std::string with_block(const std::string& name, Index block) {
  return absl::StrReplaceAll(name, {{"%%", "%"}, {"%b", absl::StrCat(block)}});
}

void allow_many_open_files() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  (void)::setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

absl::StatusOr<bool> Hdf5Parts::check(const Hdf5Id& file, const std::string& dataset) {
  Subject subject{.dataset = Hdf5Id(h5_, h5_.H5Dopen2(file.get(), dataset.c_str(), H5P_DEFAULT))};
  if (!subject.dataset.valid()) {
    if (absl::Status links = check_links(file, dataset); !links.ok()) return links;
    return false;
  }
  subject.path = text_from(h5_.H5Fget_name, subject.dataset.get());
  subject.name = absl::StrCat(text_from(h5_.H5Fget_name, file.get()), ":", dataset);
  subject.creation = Hdf5Id(h5_, h5_.H5Dget_create_plist(subject.dataset.get()));
  subject.access = Hdf5Id(h5_, h5_.H5Dget_access_plist(subject.dataset.get()));

  absl::Status status = check_filters(subject);
  if (h5_.H5Pget_layout(subject.creation.get()) == H5D_VIRTUAL) {
    status.Update(check_virtual(std::move(subject), file, dataset));
  } else if (h5_.H5Pget_external_count(subject.creation.get()) > 0) {
    status.Update(check_external_files(subject));
  } else {
    H5D_space_status_t space = H5D_SPACE_STATUS_ALLOCATED;
    h5_.H5Dget_space_status(subject.dataset.get(), &space);
    if (space != H5D_SPACE_STATUS_ALLOCATED && element_count(subject.dataset) > 0) remark_on_fill(subject);
  }
  if (!status.ok()) return status;
  return true;
}

absl::Status Hdf5Parts::check_links(const Hdf5Id& file, const std::string& dataset) const {
  std::string path;
  for (const std::string_view step : absl::StrSplit(dataset, '/', absl::SkipEmpty())) {
    absl::StrAppend(&path, "/", step);
    if (h5_.H5Oexists_by_name(file.get(), path.c_str(), H5P_DEFAULT) > 0) continue;
    H5L_info2_t link{};
    if (h5_.H5Lget_info2(file.get(), path.c_str(), &link, H5P_DEFAULT) < 0 ||
        (link.type != H5L_TYPE_SOFT && link.type != H5L_TYPE_EXTERNAL)) {
      break;
    }
    std::string value(link.u.val_size, '\0');
    h5_.H5Lget_val(file.get(), path.c_str(), value.data(), value.size(), H5P_DEFAULT);
    const char* other_file = "";
    const char* object = value.c_str();
    if (link.type == H5L_TYPE_EXTERNAL)
      h5_.H5Lunpack_elink_val(value.data(), value.size(), nullptr, &other_file, &object);
    return bad_file(text_from(h5_.H5Fget_name, file.get()), ":", path, " is a link to ", other_file,
                    *other_file != '\0' ? ":" : "", object, ", which is missing or unreadable. Restore it.");
  }
  return absl::OkStatus();
}

absl::Status Hdf5Parts::check_filters(const Subject& subject) const {
  const int count = h5_.H5Pget_nfilters(subject.creation.get());
  for (int k = 0; k < count; ++k) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter = h5_.H5Pget_filter2(subject.creation.get(), k, nullptr, nullptr, nullptr,
                                                   name.size() - 1, name.data(), nullptr);
    if (h5_.H5Zfilter_avail(filter) > 0) continue;
    return bad_file(subject.name, " needs HDF5's filter ", filter, name[0] != '\0' ? ", " : "", name.data(),
                    ", which is not installed. Set HDF5_PLUGIN_PATH to its plugin's directory, ",
                    "or save the dataset with gzip.");
  }
  return absl::OkStatus();
}

absl::Status Hdf5Parts::check_external_files(const Subject& subject) const {
  const Hdf5Id type(h5_, h5_.H5Dget_type(subject.dataset.get()));
  hsize_t left = element_count(subject.dataset) * h5_.H5Tget_size(type.get());
  const fs::path prefix = text_from(h5_.H5Pget_efile_prefix, subject.access.get());
  const int count = h5_.H5Pget_external_count(subject.creation.get());
  for (int k = 0; k < count && left > 0; ++k) {
    std::array<char, PATH_MAX> name{};
    off_t offset = 0;
    hsize_t bytes = 0;
    h5_.H5Pget_external(subject.creation.get(), k, name.size() - 1, name.data(), &offset, &bytes);
    bytes = std::min(bytes, left);
    left -= bytes;
    const fs::path path = prefix / name.data();
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (!error && size >= offset + bytes) continue;
    return bad_file(subject.name, " keeps elements in ", path.native(), ", which ",
                    error ? "cannot be read: " + error.message()
                          : absl::StrCat("ends at byte ", size, " of ", offset + bytes),
                    ". Restore it.");
  }
  return absl::OkStatus();
}

absl::Status Hdf5Parts::check_virtual(Subject subject, const Hdf5Id& file, const std::string& dataset) {
  if (depth_ == kDeepestSource)
    return bad_file(subject.name, " is a source of itself, or lies under too many virtual datasets.");
  allow_many_open_files();
  const hid_t creation = subject.creation.get();
  std::size_t count = 0;
  h5_.H5Pget_virtual_count(creation, &count);
  Index mapped = 0;
  bool grows = false;
  // What ends a series of numbered sources.
  absl::Status series_end;
  for (std::size_t k = 0; k < count; ++k) {
    const Hdf5Id part(h5_, h5_.H5Pget_virtual_vspace(creation, k));
    const hssize_t elements = h5_.H5Sget_select_npoints(part.get());
    grows = grows || elements < 0;
    mapped += std::max<Index>(elements, 0);
    const std::string names = text_from(h5_.H5Pget_virtual_filename, creation, k) +
                              text_from(h5_.H5Pget_virtual_dsetname, creation, k);
    absl::Status status = check_source(subject, k, 0);
    if (status.ok() && with_block(names, 0) != with_block(names, 1)) {
      for (Index block = 1; status.ok(); ++block) status = check_source(subject, k, block);
      if (absl::IsNotFound(status)) series_end.Update(std::exchange(status, absl::OkStatus()));
    }
    if (!status.ok()) return bad_file(status.message());
  }

  if (!grows) {
    if (mapped >= element_count(subject.dataset)) return absl::OkStatus();
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    h5_.H5Pfill_value_defined(creation, &fill);
    if (fill != H5D_FILL_VALUE_USER_DEFINED) {
      return bad_file(subject.name, " has sources for only ", mapped, " of its ",
                      element_count(subject.dataset), " elements. Give it the rest, or a fill value.");
    }
    remark_on_fill(subject);
    return absl::OkStatus();
  }

  // The sources give the size, which must be the same up to the first missing element and up to the last
  // present one. The library takes the choice only from the first who opens a dataset.
  subject.dataset.close();
  const auto count_up_to = [&](H5D_vds_view_t view) {
    h5_.H5Pset_virtual_view(subject.access.get(), view);
    h5_.H5Pset_virtual_printf_gap(subject.access.get(), kLongestGap);
    return element_count(Hdf5Id(h5_, h5_.H5Dopen2(file.get(), dataset.c_str(), subject.access.get())));
  };
  if (count_up_to(H5D_VDS_FIRST_MISSING) == count_up_to(H5D_VDS_LAST_AVAILABLE)) return absl::OkStatus();
  if (!series_end.ok()) return bad_file(series_end.message());
  return bad_file(subject.name, " has gaps, because some of its sources are shorter than others.");
}

absl::Status Hdf5Parts::check_source(const Subject& subject, std::size_t index, Index block) {
  const hid_t creation = subject.creation.get();
  const std::string file_name = with_block(text_from(h5_.H5Pget_virtual_filename, creation, index), block);
  const std::string dataset = with_block(text_from(h5_.H5Pget_virtual_dsetname, creation, index), block);
  const std::string start =
      absl::StrCat(subject.name, " takes elements from ", file_name == "." ? subject.path : file_name, ":",
                   dataset, ", which ");
  Hdf5Id file = open_source_file(subject, file_name);
  ++depth_;
  const absl::StatusOr<bool> found = file.valid() ? check(file, dataset) : false;
  --depth_;
  if (!found.ok()) return found.status();
  if (!*found) return absl::NotFoundError(start + "is missing or unreadable. Restore it.");

  const Hdf5Id source(h5_, h5_.H5Dopen2(file.get(), dataset.c_str(), H5P_DEFAULT));
  source_files_.push_back(std::move(file));
  const Hdf5Id part(h5_, h5_.H5Pget_virtual_vspace(creation, index));
  const hssize_t wanted = h5_.H5Sget_select_npoints(part.get());
  bool fits = element_count(source) >= wanted;
  const Hdf5Id taken(h5_, h5_.H5Pget_virtual_srcspace(creation, index));
  if (wanted > 0 && h5_.H5Sget_select_type(taken.get()) == H5S_SEL_HYPERSLABS) {
    std::array<hsize_t, H5S_MAX_RANK> first{}, last{}, extents{};
    h5_.H5Sget_select_bounds(taken.get(), first.data(), last.data());
    const Hdf5Id space(h5_, h5_.H5Dget_space(source.get()));
    const int rank = h5_.H5Sget_simple_extent_dims(space.get(), extents.data(), nullptr);
    for (int axis = 0; axis < rank; ++axis) fits = fits && last[axis] < extents[axis];
  }
  return fits ? absl::OkStatus() : bad_file(start, "has too few of them. Restore it.");
}

// It looks in the places where the library does, in the same order.
Hdf5Id Hdf5Parts::open_source_file(const Subject& subject, const std::string& name) const {
  if (name == ".") return {h5_, h5_.H5Iget_file_id(subject.dataset.get())};
  std::vector<fs::path> places;
  fs::path relative = name;
  if (relative.is_absolute()) places.push_back(std::exchange(relative, relative.filename()));
  const std::string prefixes = text_from(h5_.H5Pget_virtual_prefix, subject.access.get());
  for (const std::string_view prefix : absl::StrSplit(prefixes, ':', absl::SkipEmpty()))
    places.push_back(prefix / relative);
  std::error_code error;
  places.insert(places.end(), {fs::path(subject.path).parent_path() / relative, relative,
                               fs::canonical(subject.path, error).parent_path() / relative});
  for (const fs::path& place : places) {
    if (fs::is_regular_file(place, error)) return open_hdf5_to_read(h5_, place);
  }
  return {};
}

Index Hdf5Parts::element_count(const Hdf5Id& dataset) const {
  return h5_.H5Sget_select_npoints(Hdf5Id(h5_, h5_.H5Dget_space(dataset.get())).get());
}

void Hdf5Parts::remark_on_fill(const Subject& subject) {
  if (remarks_.empty())
    remarks_.push_back(subject.name + " has parts that were never written, which read as its fill value");
}

}  // namespace tileyard
