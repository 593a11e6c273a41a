#include "agent/simulation/kernel_trial.h"

#include <cstring>
#include <ctime>
#include <deque>

namespace tileyard {
namespace {

constexpr auto kTriedKernels = std::to_array<std::string_view>(
    {"axpy",  "copy",    "gemm",        "gemqrt",      "generate", "geqrt", "getrf",
     "laset", "lu_trsm", "multipliers", "pick_pivots", "play_off", "potrf", "scal",
     "syrk",  "tpmqrt",  "tpqrt",       "tril",        "trmm",     "trsm",  "try_potrf"});
constexpr std::size_t kFewestRuns = 3;
constexpr std::size_t kMostRuns = 15;
constexpr double kEnoughSeconds = 0.02;

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

// The thread's clock leaves out other processes, but takes too long to read for a short kernel.
template <class Prepare, class Run>
double median_seconds(const Prepare& prepare, const Run& run) {
  std::vector<double> times;
  for (double total = 0;
       times.size() < kFewestRuns || (times.size() < kMostRuns && total < kEnoughSeconds);) {
    prepare();
    const double used = thread_seconds();
    const Nanoseconds start = now();
    run();
    const double passed = static_cast<double>(now() - start) * 1e-9;
    total += times.emplace_back(std::min(passed, thread_seconds() - used));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// The tiles of one operand, as a full array of their own.
class MadeUpTiles {
 public:
  explicit MadeUpTiles(const ty_tile_range& range) : array_(*range.array) {
    const ty_array& real = *range.array;
    const Index height =
        std::min({real.tile_height, real.rows - range.row * real.tile_height, kLargestTrialTile});
    const Index width =
        std::min({real.tile_width, real.cols - range.col * real.tile_width, kLargestTrialTile});
    array_.tile_height = height;
    array_.tile_width = width;
    array_.tile_rows = std::min(range.rows, kLongestTrialRange);
    array_.tile_cols = std::min(range.cols, kLongestTrialRange);
    array_.rows = array_.tile_rows * height;
    array_.cols = array_.tile_cols * width;
    array_.structure = TY_FULL;
    array_.dimensions = 2;
    const Index lines = height * width * size_of(type()) / kTileAlignment + 1;
    memory_.resize(lines * array_.tile_rows * array_.tile_cols);
    for (Index j = 0; j < array_.tile_cols; ++j) {
      for (Index i = 0; i < array_.tile_rows; ++i)
        tiles_.push_back({&memory_[lines * tiles_.size()], height, width, i * height, j * width, &array_});
    }
  }

  ty_argument argument() const { return {tiles_.data(), array_.tile_rows, array_.tile_cols}; }
  Index bytes() const { return array_.rows * array_.cols * size_of(type()); }

  // A unit diagonal that dominates, which every factorisation accepts. Integers stay as they are.
  void fill() const {
    for (const ty_tile& tile : tiles_) {
      if (type() == ElementType::float32 || type() == ElementType::complex64) fill_as<float>(tile);
      if (type() == ElementType::float64 || type() == ElementType::complex128) fill_as<double>(tile);
    }
  }

 private:
  struct alignas(kTileAlignment) Line {
    std::array<std::byte, kTileAlignment> bytes;
  };

  ElementType type() const { return static_cast<ElementType>(array_.type); }

  template <class Real>
  void fill_as(const ty_tile& tile) const {
    const Index parts = is_complex(type()) ? 2 : 1;
    auto* numbers = static_cast<Real*>(tile.data);
    std::fill_n(numbers, tile.rows * tile.cols * parts, Real{0.25} / kLargestTrialTile);
    for (Index k = 0; k < std::min(tile.rows, tile.cols); ++k) numbers[k * (tile.rows + 1) * parts] = 1;
  }

  ty_array array_;
  std::vector<Line> memory_;
  std::vector<ty_tile> tiles_;
};

}  // namespace

bool can_be_tried(const ty_kernel& kernel) {
  return kernel.plugin.empty() &&
         std::ranges::find(kTriedKernels, kernel.signature.name) != kTriedKernels.end();
}

std::optional<Trial> try_kernel(const BoundCall& call) {
  Trial trial;
  std::deque<MadeUpTiles> operands;
  std::vector<ty_argument> arguments;
  for (const ty_value& value : call.values) {
    ty_argument& argument = arguments.emplace_back();
    if (value.kind == TY_TILES) {
      if (value.as.tiles.array == nullptr) continue;
      argument = operands.emplace_back(value.as.tiles).argument();
      trial.bytes += operands.back().bytes();
    } else if (value.kind == TY_INTEGER) {
      argument.integer = value.as.integer;
    } else if (value.kind == TY_TEXT) {
      argument.text = value.as.text;
    } else {
      argument.real = value.as.number[0];
      argument.imaginary = value.as.number[1];
    }
  }
  const ty_kernel& kernel = *call.kernel;
  SubtaskMeter task;
  if (kernel.inspect != nullptr && kernel.inspect(&task, arguments.data(), &trial.flops) != 0)
    return std::nullopt;
  int status = 0;
  Nanoseconds shortest = kNever;
  const auto run = [&] {
    const Nanoseconds start = now();
    SubtaskMeter meter;
    status |= kernel.run(&meter, arguments.data());
    if (now() - start >= shortest) return;
    shortest = now() - start;
    trial.subtasks = meter.read();
  };
  trial.seconds = median_seconds([&] { std::ranges::for_each(operands, &MadeUpTiles::fill); }, run);
  return status == 0 ? std::optional(trial) : std::nullopt;
}

double try_memory() {
  constexpr std::size_t kBytes = std::size_t{32} << 20;
  const std::vector<std::byte> from(kBytes, std::byte{1});
  std::vector<std::byte> to(kBytes);
  std::byte* volatile target = to.data();  // or the copy would be optimised away
  return median_seconds([] {}, [&] { std::memcpy(target, from.data(), kBytes); }) / (2.0 * kBytes);
}

}  // namespace tileyard
