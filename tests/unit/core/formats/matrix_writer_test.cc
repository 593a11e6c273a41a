#include "core/formats/matrix_writer.h"

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <filesystem>
#include <random>

#include "tests/unit/core/formats/scratch_folder.h"

namespace tileyard {
namespace {

using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string>;

std::unique_ptr<MatrixWriter> begin(const std::string& path, const MatrixHeader& header) {
  absl::StatusOr<std::unique_ptr<MatrixWriter>> writer = MatrixWriter::create(path);
  REQUIRE(writer.status().message() == "");
  REQUIRE((*writer)->begin(header).message() == "");
  return *std::move(writer);
}

// Hands the elements over in pieces of random sizes.
void save(const std::string& path, const MatrixHeader& header, const Elements& elements) {
  const std::unique_ptr<MatrixWriter> writer = begin(path, header);
  std::string bytes;
  with_any_type(header.type, [&]<class T>() {
    for (Index k = 0; k < std::ssize(elements); ++k) {
      const Complex value =
          elements[writer->column_major() ? k % header.rows * header.cols + k / header.rows : k];
      const std::array parts = {static_cast<Real<T>>(value.real()), static_cast<Real<T>>(value.imag())};
      bytes.append(reinterpret_cast<const char*>(parts.data()), sizeof(T));
    }
  });
  std::mt19937 random(1);
  for (std::size_t start = 0, size = 0; start < bytes.size(); start += size) {
    size = random() % (elements.size() / 2 + 2) * size_of(header.type);
    REQUIRE(writer->write(std::string_view(bytes).substr(start, size)).ok());
  }
  REQUIRE(writer->commit().message() == "");
}

// Values that the type holds exactly, and whose shortest text is exact too if it is a narrow one.
Elements random_elements(const MatrixHeader& header) {
  std::mt19937 random(2);
  const bool wide = header.type == ElementType::float64 || header.type == ElementType::complex128;
  const int values = header.type == ElementType::boolean ? 2 : (size_of(header.type) == 1 ? 256 : 2001);
  const int least = is_unsigned(header.type) ? 0 : -values / 2;
  const auto part = [&] { return (static_cast<double>(random() % values) + least) / (wide ? 7e5 : 1); };
  Elements elements(header.rows * header.cols);
  for (Complex& value : elements) value = {part(), is_complex(header.type) ? part() : 0};
  return elements;
}

void check_round_trip(const std::string& name, const MatrixHeader& header) {
  CAPTURE(name, name_of(header.type), header.rows, header.cols);
  const ScratchFolder folder;
  const Elements elements = random_elements(header);
  save(folder.path(name), header, elements);
  const Loaded loaded = load(folder.path(name));
  CHECK(loaded.error.empty());
  CHECK(loaded.header.rows == header.rows);
  if (name == "A.npy" || name.starts_with("A.h5")) CHECK(loaded.header.type == header.type);
  CHECK(loaded.header.vector == (header.vector && name.find(".mtx") == std::string::npos));
  CHECK((loaded.elements == elements));
  CHECK(folder.names().size() == 1);
}

TEST_CASE("what is written reads back exactly, in every format and type") {
  for (const char* name : {"A.npy", "A.mtx", "A.mtx.gz", "A.csv", "A.tsv", "A.txt.gz", "A.h5", "A.h5:/g/A"}) {
    for (int type = TY_FLOAT32; type <= static_cast<int>(kLastElementType); ++type)
      check_round_trip(name, {.rows = 7, .cols = 5, .type = static_cast<ElementType>(type)});
    check_round_trip(name, {.rows = 9, .cols = 1, .vector = true});
  }
}

TEST_CASE("rows and columns longer than a chunk read back") {
  for (const char* name : {"A.npy", "A.mtx", "A.csv", "A.h5"}) {
    check_round_trip(name, {.rows = 2, .cols = 70001, .type = ElementType::complex128});
    check_round_trip(name, {.rows = 70001, .cols = 2, .type = ElementType::complex128});
  }
}

TEST_CASE("empty matrices read back") {
  for (const char* name : {"A.npy", "A.mtx", "A.h5"}) {
    check_round_trip(name, {.rows = 0, .cols = 3});
    check_round_trip(name, {.rows = 3, .cols = 0});
  }
}

TEST_CASE("until the commit, the folder is as it was") {
  const ScratchFolder folder;
  std::unique_ptr<MatrixWriter> writer = begin(folder.put("A.npy", "old"), {.rows = 2, .cols = 1});
  REQUIRE(writer->write(std::string(8, 0)).ok());
  CHECK_FALSE(writer->commit().ok());
  CHECK_FALSE(writer->write(std::string(16, 0)).ok());
  writer.reset();
  CHECK(folder.names() == Names{"A.npy"});
  CHECK(folder.contents("A.npy") == "old");
}

TEST_CASE("replacing a file keeps its permissions and the links to it") {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.put("real.csv", "old"), owner_only);
  fs::create_symlink("real.csv", folder.path("link.csv"));
  save(folder.path("link.csv"), {.rows = 1, .cols = 2}, {1, 0.1});
  CHECK(folder.contents("real.csv") == "1.0,0.1\n");
  CHECK(fs::status(folder.path("real.csv")).permissions() == owner_only);
  CHECK(folder.names() == Names{"link.csv", "real.csv"});
}

TEST_CASE("a path that cannot be written is refused before any work") {
  const ScratchFolder folder;
  const auto refusal = [](const std::string& path) { return MatrixWriter::create(path).status().ToString(); };
  std::filesystem::create_directory(folder.path("folder.npy"));
  CHECK_THAT(refusal(folder.path("no/A.npy")), ContainsSubstring("no/A.npy: its directory does not exist"));
  CHECK_THAT(refusal(folder.path("A.xlsx")), ContainsSubstring("cannot tell what format"));
  CHECK_THAT(refusal(folder.path("A.npz:/A")), ContainsSubstring("only reads .npz files"));
  CHECK_THAT(refusal(folder.path("A.mat")), ContainsSubstring("only reads .mat files"));
  CHECK_THAT(refusal(folder.path("folder.npy")), ContainsSubstring("it is a directory"));
  CHECK_THAT(refusal(folder.put("text.h5", "not HDF5")), ContainsSubstring("as HDF5"));
  save(folder.path("A.h5:/group/A"), {.rows = 1, .cols = 1}, {1});
  CHECK_THAT(refusal(folder.path("A.h5:/group")), ContainsSubstring("it is a group"));
}

TEST_CASE("writing a dataset keeps the others of its file") {
  const ScratchFolder folder;
  save(folder.path("F.h5:/A"), {.rows = 1, .cols = 1}, {1});
  save(folder.path("F.h5:/B"), {.rows = 1, .cols = 1}, {2});
  save(folder.path("F.h5:/A"), {.rows = 1, .cols = 2}, {3, 4});
  CHECK(load(folder.path("F.h5:/A")).elements == Elements{3, 4});
  CHECK(load(folder.path("F.h5:B")).elements == Elements{2});
  CHECK_THAT(load(folder.path("F.h5")).error,
             ContainsSubstring("needs the name of a dataset: it holds /A, /B"));
  CHECK_THAT(load(folder.path("F.h5:/C")).error, ContainsSubstring("has no dataset /C"));
}

TEST_CASE("a compressed file cut at any byte is refused") {
  const ScratchFolder folder;
  for (const char* name : {"A.mtx.gz", "A.csv.gz"}) {
    save(folder.path(name), {.rows = 2, .cols = 2}, {1, 2, 3, 4});
    const std::string whole = folder.contents(name);
    for (std::size_t size = 0; size < whole.size(); ++size) {
      CAPTURE(name, size);
      CHECK_THAT(load_bytes(name, whole.substr(0, size)).error, ContainsSubstring(name));
    }
  }
}

}  // namespace
}  // namespace tileyard
