#include <array>
#include <catch2/catch_test_macros.hpp>
#include <numeric>

#include "core/byte_count.h"
#include "core/layout/rectangle.h"

namespace tileyard {
namespace {

std::string owners(ty_array request, std::int32_t agents) {
  request.tile_height = 1;
  const Layout layout = *Layout::resolve(request, agents);
  std::string text;
  for (Index i = 0; i < layout.tile_rows(); ++i) {
    for (Index j = 0; j < layout.tile_cols(); ++j)
      text += layout.stores(i, j) ? std::to_string(index_of(layout.owner(i, j))) : ".";
    text += " ";
  }
  return text;
}

TEST_CASE("each distribution deals tiles as its name says") {
  CHECK(owners({.rows = 3, .cols = 4}, 6) == "0240 1351 0240 ");
  CHECK(owners({.rows = 4, .cols = 1}, 4) == "0 1 2 3 ");
  CHECK(owners({.rows = 3, .cols = 3, .structure = TY_LOWER}, 2) == "0.. 01. 010 ");
  CHECK(owners({.rows = 3, .cols = 2, .distribution = TY_ROW_CYCLIC}, 2) == "00 11 00 ");
  CHECK(owners({.rows = 2, .cols = 3, .distribution = TY_COLUMN_CYCLIC}, 2) == "010 010 ");
  CHECK(owners({.rows = 5, .cols = 1, .distribution = TY_BLOCKS}, 2) == "0 0 0 1 1 ");
  CHECK(owners({.rows = 2, .cols = 2, .distribution = TY_SINGLE}, 3) == "00 00 ");
}

TEST_CASE("short tiles take their own size, rounded up to the alignment") {
  const Layout layout =
      *Layout::resolve({.rows = 5, .cols = 5, .tile_height = 4, .distribution = TY_REPLICATED}, 2);
  CHECK(layout.bytes_by_agent(2) == std::vector<Index>{128 + 3 * 64, 128 + 3 * 64});
}

TEST_CASE("a large matrix and its right-hand side get the same even number of tiles") {
  CHECK(default_tile_size(8192, 8192) == 688);
  CHECK(default_tile_size(8192, 1) == 688);
  CHECK(default_tile_size(6144, 6144) == 768);
  CHECK(default_tile_size(65536, 1024) == 512);
  CHECK(default_tile_size(1138, 1138) == 256);
  CHECK(default_tile_size(100'000, 100'000) == 400);
  CHECK(default_tile_size(1'000'000, 1) == 1024);
}

TEST_CASE("a few agents go without tiles where that makes the grid much squarer") {
  const auto grid = [](std::int32_t agents, Index cols = 100'000) {
    const ty_array a = Layout::resolve({.rows = 100'000, .cols = cols}, agents)->info();
    return concat(a.grid_rows, "x", a.grid_cols);
  };
  CHECK(grid(7) == "1x7");
  CHECK(grid(24) == "4x6");
  CHECK(grid(31) == "5x6");
  CHECK(grid(1021) == "30x34");
  CHECK(grid(31, 1000) == "31x1");
}

TEST_CASE("each agent's bytes are those of its tiles") {
  for (std::int32_t kind = 0; kind < 4 * 6 * 9; ++kind) {
    const std::int32_t structure = TY_FULL + kind % 4, agents = 1 + kind % 7;
    const Index rows = 3 + kind / 24 * 4, cols = structure == TY_SYMMETRIC ? rows : 2 + kind * 5 % 31;
    const Layout layout = *Layout::resolve({.rows = rows,
                                            .cols = cols,
                                            .tile_height = 3,
                                            .structure = structure,
                                            .distribution = 1 + kind / 4 % 6},
                                           agents);
    std::vector<Index> expected(agents);
    for (std::int32_t agent = 0; agent < agents; ++agent) {
      layout.for_each_tile([&](Index i, Index j) {
        expected[agent] += layout.holds(AgentId{agent}, i, j) ? layout.tile_bytes(i, j) : 0;
      });
    }
    REQUIRE(layout.bytes_by_agent(agents) == expected);
  }
}

TEST_CASE("an impossible layout is refused") {
  CHECK(absl::IsInvalidArgument(Layout::resolve({.rows = -1, .cols = 1}, 1).status()));
  CHECK(absl::IsInvalidArgument(
      Layout::resolve({.rows = 2, .cols = 3, .structure = TY_SYMMETRIC}, 1).status()));
  CHECK(absl::IsInvalidArgument(
      Layout::resolve({.rows = 2, .cols = 2, .grid_rows = 2, .grid_cols = 2}, 3).status()));
  CHECK(absl::IsResourceExhausted(Layout::resolve({.rows = INT64_MAX, .cols = INT64_MAX}, 1).status()));
  CHECK(absl::IsResourceExhausted(
      Layout::resolve({.rows = 100'000, .cols = 100'000, .tile_height = 1}, 1).status()));
}

TEST_CASE("a rectangle is cut along the tiles") {
  std::vector<Rectangle> pieces;
  for_each_piece(*Layout::resolve({.rows = 9, .cols = 9, .tile_height = 4}, 1), {3, 5, 6, 2},
                 [&](Index /*i*/, Index /*j*/, const Rectangle& piece) { pieces.push_back(piece); });
  CHECK(pieces == std::vector<Rectangle>{{3, 5, 1, 2}, {4, 5, 4, 2}, {8, 5, 1, 2}});
}

TEST_CASE("elements are copied between the two orders") {
  for (const auto& [rows, cols] : {std::pair<Index, Index>(1, 20), {20, 1}, {19, 11}, {37, 70}, {48, 70}}) {
    std::vector<double> from(rows * cols);
    alignas(kTileAlignment) std::array<double, 4096> to{};
    std::iota(from.begin(), from.end(), 0);
    copy_elements(ElementType::float64, rows, cols, std::as_bytes(std::span(from)).data(), {cols, 1},
                  std::as_writable_bytes(std::span(to)).data(), {1, rows});
    for (Index k = 0; k < rows * cols; ++k) REQUIRE(to[k] == from[k % rows * cols + k / rows]);
  }
}

TEST_CASE("sizes are read and written in powers of 1024") {
  CHECK(parse_bytes("1.5GiB") == Index{3} << 29);
  CHECK(parse_bytes("8m") == Index{8} << 20);
  for (const char* text : {"", "G", "-1", "1X", "nan", "1e30"}) CHECK_FALSE(parse_bytes(text));
  CHECK(format_bytes(1536) == "1.5 KiB");
}

}  // namespace
}  // namespace tileyard
