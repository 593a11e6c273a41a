// Counts the words of text files:
//
//   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/word_count/word_count.cc -o word_count.so
//   tileyard map-reduce word_count README.md docs/*.md --plugin word_count.so --top 10
#include <tileyard/arrays/map_reduce.h>

#include <cctype>

using namespace tileyard;

// A word is a run of letters and digits, in lower case. Beyond ASCII, all counts as a letter but UTF-8's
// no-break space and its typographic spaces, dashes and quotes.
void split_words(std::string_view line, Emitter<Index>& emit) {
  std::string word;
  for (std::size_t k = 0; k <= line.size(); ++k) {
    int byte = k < line.size() ? static_cast<unsigned char>(line[k]) : ' ';
    if (line.substr(k).starts_with("\xC2\xA0"))
      byte = ' ', k += 1;
    else if (line.substr(k).starts_with("\xE2\x80") && k + 2 < line.size())
      byte = ' ', k += 2;
    if (byte >= 0x80 || std::isalnum(byte) != 0) {
      word += static_cast<char>(std::tolower(byte));
    } else if (!word.empty()) {
      emit(word, 1);
      word.clear();
    }
  }
}

Record word_count(Flow& flow, std::string_view files) {
  return map_reduce_text<Index>(flow, files, split_words, [](Index a, Index b) { return a + b; });
}

TILEYARD_ROUTINE(word_count, .parameters = "files", .summary = "How often each word occurs in the files.");
