// The word count example, and beside it functions whose results show the order in which they were reduced.
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "../../../examples/word_count/word_count.cc"  // NOLINT(bugprone-suspicious-include)

// For each first letter, the length of the last line that starts with it.
Record last_lengths(Flow& flow, std::string_view files, std::string_view forbidden) {
  const auto map = [=](std::string_view line, Emitter<Index>& emit) {
    if (line == forbidden) throw invalid_input("a line says ", line);
    emit(line.substr(0, 1), std::ssize(line));
  };
  return map_reduce_text<Index>(flow, files, map, [](Index /*earlier*/, Index later) { return later; });
}

Record thirds(Flow& flow, std::string_view files) {
  const auto map = [](std::string_view line, Emitter<double>& emit) { emit(line, 1.0 / 3); };
  return map_reduce_text<double>(flow, files, map, [](double a, double b) { return a + b; });
}

// Takes its time over each line, and adds a byte to the file `log` for it.
Record dawdle(Flow& flow, std::string_view files, std::string_view log) {
  const auto map = [=](std::string_view /*line*/, Emitter<Index>& emit) {
    std::ofstream(std::string(log), std::ios::app) << '.';
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    emit("lines", 1);
  };
  return map_reduce_text<Index>(flow, files, map, [](Index a, Index b) { return a + b; });
}

// For each line, `count` keys of about `length` bytes that no other line has.
Record numbered(Flow& flow, std::string_view files, Index count, Index length) {
  const auto map = [=](std::string_view line, Emitter<Index>& emit) {
    for (Index k = 0; k < count; ++k)
      emit(std::string(line) + std::to_string(k) + std::string(length, '.'), k);
  };
  return map_reduce_text<Index>(flow, files, map, [](Index a, Index b) { return a + b; });
}

// Seeds the C library's generator on this thread, and draws from it on another.
void draw(Tile<Index> numbers) {
  std::srand(7);                                                           // NOLINT
  std::thread([&] { std::ranges::generate(numbers, std::rand); }).join();  // NOLINT
}

void column_maxima(Tile<const double> x, Tile<double> maxima, double shift) {
  for (Index j = 0; j < x.cols(); ++j) maxima[j] = *std::max_element(x.column(j), x.column(j + 1)) + shift;
}

void keep_larger(Tile<const double> from, Tile<double> into) {
  for (Index k = 0; k < into.size(); ++k) into[k] = std::max(into[k], from[k]);
}

TILEYARD_ROUTINE(last_lengths, .parameters = "files, forbidden=stop");
TILEYARD_ROUTINE(thirds, .parameters = "files");
TILEYARD_ROUTINE(dawdle, .parameters = "files, log");
TILEYARD_ROUTINE(numbered, .parameters = "files, count, length");
TILEYARD_KERNEL(draw);
TILEYARD_KERNEL(column_maxima);
TILEYARD_KERNEL(keep_larger);
