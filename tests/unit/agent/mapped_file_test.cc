#include "agent/files/mapped_file.h"

#include <sys/mman.h>

#include <catch2/catch_test_macros.hpp>

namespace tileyard {
namespace {

TEST_CASE("a mapped file that shrinks is marked, and does not kill the process") {
  constexpr off_t kBytes = 1 << 20;
  const OpenFile file(memfd_create("shrinking", MFD_CLOEXEC), "shrinking", "create");
  REQUIRE(pwrite(file.descriptor(), "x", 1, kBytes - 1) == 1);
  const std::unique_ptr<MappedFile> mapped = MappedFile::map(file, kBytes);
  REQUIRE(mapped != nullptr);
  CHECK(mapped->bytes().back() == std::byte{'x'});
  CHECK_FALSE(mapped->damaged());

  REQUIRE(ftruncate(file.descriptor(), 0) == 0);
  CHECK(mapped->bytes().back() == std::byte{0});
  REQUIRE(ftruncate(file.descriptor(), kBytes) == 0);
  CHECK(mapped->damaged());
}

}  // namespace
}  // namespace tileyard
