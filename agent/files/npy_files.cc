#include "agent/files/npy_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <charconv>

#include "agent/host/private_kernel.h"
#include "core/formats/output/part_files.h"
#include "core/formats/output/permissions.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinks = 40;
constexpr Index kEpochsTidied = 16;
constexpr Index kTallTileRows = 128;

void require_npy(const std::string& path, const char* verb) {
  if (path.ends_with(".npy")) return;
  throw invalid_input("agents ", verb, " only .npy files, not ", path,
                      ": let the client transfer other formats");
}

void load_tile(const NpySource& source, Tile<void> tile) {
  read_npy_tile(source, tile);
  if (!source.header.dtype.is_uint64()) return;
  const Rectangle area{tile.first_row(), tile.first_col(), tile.rows(), tile.cols()};
  const absl::Status fits = check_uint64(tile.data(), area, true, source.file.name());
  if (!fits.ok()) throw invalid_input(fits.message());
}

// Where the symbolic links at the end of `path` lead, even if no file is there yet.
fs::path behind_links(const std::string& path) {
  fs::path target = path;
  std::error_code error;
  for (int depth = 0; target.is_absolute() && fs::is_symlink(target, error); ++depth) {
    if (depth == kMostLinks) throw invalid_input("cannot write ", path, ": its symbolic links form a loop");
    target = target.parent_path() / fs::read_symlink(target, error);
  }
  return target;
}

// A path to the directory that was checked, whatever has become of its name.
fs::path path_of(const OpenFile& directory) { return concat("/proc/self/fd/", directory.descriptor()); }

}  // namespace

void NpyFiles::follow_umask(std::string_view text) {
  mode_t mask = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mask, 8);
  if (error == std::errc() && end == text.data() + text.size()) umask_ = mask;
}

Array NpyFiles::load(FlowHost& host, const std::string& path, ArraySpec spec) {
  require_npy(path, "read");
  OpenFile file = inputs_.open(path);
  const absl::StatusOr<NpyHeader> header = read_npy_header(file.descriptor(), path);
  if (!header.ok()) throw invalid_input(header.status().message());
  const NpySource& source = sources_.emplace_back(std::move(file), *header, host.pages());
  spec.rows = header->matrix.rows;
  spec.cols = header->matrix.cols;
  spec.type = header->matrix.type;
  spec.dimensions = static_cast<std::int32_t>(header->matrix.shape().size());
  std::ranges::copy(header->matrix.extents, spec.extents.begin());
  Flow flow(&host);
  Array array = flow.create(spec);
  static const PrivateKernel<NpySource, void> kernel("load", load_tile);
  if (!header->shuffles_columns() || array.tile_height() > 1 || array.rows() == 1) {
    kernel.call_on_each_tile(host, array, source);
    return array;
  }
  // Tiles of one row would take a read for each element.
  spec.tile_height = std::clamp<Index>(spec.rows, 1, kTallTileRows);
  spec.tile_width = array.tile_width();
  spec.grid_rows = spec.grid_cols = 0;
  const Array tall = flow.create(spec);
  kernel.call_on_each_tile(host, tall, source);
  const ty_kernel* copy_part = host.find_kernel("builtin.copy_part");
  FlowArray::of(&array.info()).layout().for_each_tile([&](Index i, Index j) {
    const std::array<ty_value, 2> tiles{
        {{TY_TILES, {.tiles = tall(i / spec.tile_height, j)}}, {TY_TILES, {.tiles = array(i, j)}}}};
    detail::check(host.call(copy_part, tiles, nullptr));
  });
  return array;
}

// Agent 0 makes the file at its full size under another name, and renames it when all have written and
// synced.
void NpyFiles::save(FlowHost& host, const Array& array, const std::string& path,
                    const std::optional<NpyWriter::Place>& place) {
  ++saves_;
  if (host.skipping()) return;
  Flow flow(&host);
  require_npy(path, "write");
  if (array.type() == ElementType::packed)
    throw invalid_input("the packed tiles of a compressed matrix cannot be written to ", path);
  const fs::path target_path = behind_links(path);
  OpenFile directory = roots_.open_directory_of(target_path);
  const int at = directory.descriptor();
  const fs::path output = path_of(directory) / target_path.filename();
  struct stat status{};
  const bool exists = stat(output.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) throw invalid_input("cannot write ", path, ": it is not a file");
  if (faccessat(at, ".", W_OK, AT_EACCESS) != 0 || (exists && access(output.c_str(), W_OK) != 0))
    throw directory.error("write", Reason::invalid_input);

  const MatrixHeader matrix = MatrixHeader::of(array.shape(), array.type());
  const std::string header =
      make_npy_header(matrix, matrix.extents.empty() && array.cols() > 1 && array.rows() > 1);
  {
    const std::scoped_lock lock(mutex_);
    target_.emplace(std::move(directory), part_name_in(epoch_, output));
  }
  const bool leads = place && host.self() == AgentId{0};

  host.unbroken = true;
  if (leads) create_part(output, header, array.rows() * array.cols() * size_of(array.type()));
  std::optional<NpyWriter> writer;
  if (place)
    writer.emplace(*place, host.tiles_of(FlowArray::of(&array.info())), std::ssize(header), host.pages());
  flow.fence();
  if (writer && writer->has_share()) write_share(host, *writer);
  flow.fence();
  if (leads) put_in_place(output);
  host.unbroken = false;
  const std::scoped_lock lock(mutex_);
  target_.reset();
}

void NpyFiles::write_share(FlowHost& host, const NpyWriter& writer) {
  const Target& target = target_.value();
  bool written = false;
  host.run_aside([&] {
    OpenFile part(
        openat(target.directory.descriptor(), target.part_name.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC),
        target.directory.name(), "write");
    written = writer.write_share(part, [&] { return host.told_to_stop(); });
    if (written) part.sync_and_close();
  });
  // A peer that has given up reports the cause, and the daemon then stops the job here too.
  host.await([&] { return written; });
}

void NpyFiles::create_part(const fs::path& output, const std::string& header, Index bytes) {
  Target& target = target_.value();
  const int at = target.directory.descriptor();
  // A frozen agent of an earlier epoch could otherwise wake up and rename its file over a later one.
  for (Index epoch = std::max<Index>(epoch_ - kEpochsTidied, 1); epoch < epoch_; ++epoch)
    unlinkat(at, part_name_in(epoch, output).c_str(), 0);
  remove_abandoned_parts(output);
  std::error_code error;
  const fs::path folder = fs::read_symlink(output.parent_path(), error);
  {
    const std::scoped_lock lock(mutex_);
    target.remover = std::make_unique<Remover>(folder / target.part_name);
  }
  // Unless the system chooses its permissions, the file is private until it is put in place.
  const mode_t mode = fs::exists(output, error) || sets_mode(output.parent_path()) ? 0600 : 0666;
  const OpenFile& part =
      target.held.emplace(openat(at, target.part_name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode),
                          target.directory.name(), "write");
  mark_part_in_use(part.descriptor());
  if (pwrite(part.descriptor(), header.data(), header.size(), 0) != std::ssize(header) ||
      ftruncate(part.descriptor(), std::ssize(header) + bytes) != 0 ||
      (bytes == 0 && fsync(part.descriptor()) != 0))  // otherwise this agent syncs it with its share
    throw part.error("write");
}

void NpyFiles::put_in_place(const fs::path& output) {
  const Target& target = target_.value();
  const int at = target.directory.descriptor();
  const int part = target.held.value().descriptor();
  if (!copy_permissions(output, part) && sets_mode(output.parent_path()))
    (void)fchmod(part, 0666 & ~umask_.value_or(0));
  if (renameat(at, target.part_name.c_str(), at, output.filename().c_str()) != 0)
    throw target.directory.error("write");
  fsync(at);  // the file is in place, whether or not its directory lets itself be synchronised
}

bool NpyFiles::sets_mode(const fs::path& folder) const { return umask_ && !has_default_permissions(folder); }

std::string NpyFiles::part_name_in(Index epoch, const fs::path& output) const {
  return part_name(output, concat(tag_, "-", saves_, "-", epoch));
}

void NpyFiles::remove_unfinished() {
  const std::scoped_lock lock(mutex_);
  if (!target_) return;
  target_->remover.reset();
  unlinkat(target_->directory.descriptor(), target_->part_name.c_str(), 0);
}

}  // namespace tileyard
