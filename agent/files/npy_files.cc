#include "agent/files/npy_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/host/private_kernel.h"

namespace tileyard {
namespace {

constexpr Index kEpochsTidied = 16;
constexpr Index kTallTileRows = 128;

void require_npy(const std::string& path, const char* verb) {
  if (path.ends_with(".npy")) return;
  throw invalid_input("agents ", verb, " only .npy files, not ", path,
                      ": let the client transfer other formats");
}

}  // namespace

Array NpyFiles::load(FlowHost& host, const std::string& path, ArraySpec spec) {
  require_npy(path, "read");
  OpenFile file = inputs_.open(path);
  const absl::StatusOr<NpyHeader> header = read_npy_header(file.descriptor(), path);
  if (!header.ok()) throw invalid_input(header.status().message());
  const NpySource& source = sources_.emplace_back(std::move(file), *header);
  spec.rows = header->matrix.rows;
  spec.cols = header->matrix.cols;
  spec.type = header->matrix.type;
  spec.dimensions = static_cast<std::int32_t>(header->matrix.shape().size());
  std::ranges::copy(header->matrix.extents, spec.extents.begin());
  Flow flow(&host);
  Array array = flow.create(spec);
  static const PrivateKernel<NpySource, void> kernel("load", read_npy_tile);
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
  const ty_kernel* copy_part = host.built_in_kernel("copy_part");
  FlowArray::of(&array.info()).layout().for_each_tile([&](Index i, Index j) {
    const std::array<ty_value, 2> tiles{
        {{TY_TILES, {.tiles = tall(i / spec.tile_height, j)}}, {TY_TILES, {.tiles = array(i, j)}}}};
    detail::check(host.call(copy_part, tiles, nullptr));
  });
  return array;
}

// Agent 0 makes the file at its full size under another name, and renames it when all have written and
// synced. Tiles share pages of the file. That is safe on NFS too, because a client sends only the bytes that
// it wrote to a page, unless it has read the page or extends the file; so nobody opens it for reading.
void NpyFiles::save(FlowHost& host, const Array& array, const std::string& path) {
  const auto part_name = [this, number = ++saves_](Index epoch) {
    return concat(".tileyard-", tag_, "-", number, "-", epoch, ".part");
  };
  if (host.skipping()) return;
  Flow flow(&host);
  require_npy(path, "write");
  OpenFile directory = roots_.open_directory_of(path);
  const int at = directory.descriptor();
  const std::string name = std::filesystem::path(path).filename();
  struct stat status{};
  if (fstatat(at, name.c_str(), &status, 0) == 0 && !S_ISREG(status.st_mode))
    throw invalid_input("cannot write ", path, ": it is not a file");
  if (faccessat(at, ".", W_OK, AT_EACCESS) != 0) throw directory.error("write", Reason::invalid_input);

  const MatrixHeader matrix = MatrixHeader::of(array.shape(), array.type());
  const std::string header =
      make_npy_header(matrix, matrix.extents.empty() && array.cols() > 1 && array.rows() > 1);
  {
    const std::scoped_lock lock(mutex_);
    target_.emplace(std::move(directory), part_name(epoch_), std::ssize(header));
  }
  Target& target = *target_;
  const bool acts = !flow.surveying();
  const bool leads = acts && host.self() == AgentId{0};
  const auto open_part = [&](int flags) {
    return OpenFile(openat(at, target.part_name.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC | flags, 0666),
                    path, "write");
  };

  host.unbroken = true;
  if (leads) {
    // A frozen agent of an earlier epoch could otherwise wake up and rename its file over a later one.
    for (Index epoch = std::max<Index>(epoch_ - kEpochsTidied, 1); epoch < epoch_; ++epoch)
      unlinkat(at, part_name(epoch).c_str(), 0);
    OpenFile part = open_part(O_CREAT | O_EXCL);
    if (pwrite(part.descriptor(), header.data(), header.size(), 0) != std::ssize(header) ||
        ftruncate(part.descriptor(),
                  std::ssize(header) + array.rows() * array.cols() * size_of(array.type())) != 0)
      throw part.error("write");
  }
  flow.fence();
  if (acts) target.part.emplace(open_part(0));
  static const PrivateKernel<Target, const void> kernel("save", [](const Target& t, Tile<const void> tile) {
    if (t.part) write_npy_tile(*t.part, t.data_offset, tile);
  });
  kernel.call_on_each_tile(host, array, target);
  flow.fence();
  if (target.part) target.part->sync_and_close();
  flow.fence();
  if (leads && renameat(at, target.part_name.c_str(), at, name.c_str()) != 0)
    throw target.directory.error("write");
  if (leads) fsync(at);  // the file is in place, whether or not its directory lets itself be synchronised
  host.unbroken = false;
  const std::scoped_lock lock(mutex_);
  target_.reset();
}

void NpyFiles::remove_unfinished() {
  const std::scoped_lock lock(mutex_);
  if (target_) unlinkat(target_->directory.descriptor(), target_->part_name.c_str(), 0);
}

}  // namespace tileyard
