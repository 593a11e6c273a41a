// Text files cut into chunks of whole lines, at places that depend on nothing but the files.
#pragma once

#include <tileyard/flow.h>

#include <fstream>

namespace tileyard {

// Made by a routine, and immutable. Any member or subtask may read chunks.
class TextChunks {
 public:
  static constexpr Index kBytes = Index{1} << 20;

  // `paths` are absolute, lie under a data root, and have | between them.
  TextChunks(Flow& flow, std::string_view paths) {
    for (std::size_t begin = 0, end = 0; begin <= paths.size(); begin = end + 1) {
      end = std::min(paths.find('|', begin), paths.size());
      const InputFile& file =
          files_.emplace_back(flow.input_file(std::string(paths.substr(begin, end - begin))));
      firsts_.push_back(firsts_.back() + (file.bytes + kBytes - 1) / kBytes);
    }
  }

  Index size() const { return firsts_.back(); }

  // Calls visit(line) for each line that starts in the chunk, without its "\n" or "\r\n".
  template <class Visit>
  void for_each_line(Index chunk, const Visit& visit) const {
    const std::string text = read(chunk);
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      if (line.ends_with('\r')) line.remove_suffix(1);
      visit(line);
    }
  }

 private:
  // The byte before a chunk says whether a line starts with it, and its last line may reach far beyond it.
  std::string read(Index chunk) const {
    const auto number = std::ranges::upper_bound(firsts_, chunk) - firsts_.begin() - 1;
    const InputFile& file = files_[number];
    const Index begin = (chunk - firsts_[number]) * kBytes;
    const Index from = std::max<Index>(begin - 1, 0);
    std::string text(std::min(begin + kBytes, file.bytes) - from, '\0');
    std::ifstream in(file.path, std::ios::binary);
    if (!in.seekg(from).read(text.data(), std::ssize(text)))
      throw invalid_input(file.path, " became shorter, or unreadable, while it was being read");
    if (begin > 0) text.erase(0, std::min(text.find('\n'), text.size() - 1) + 1);
    if (text.empty() || text.back() == '\n') return text;
    std::string rest;
    std::getline(in, rest);
    if (in.bad()) throw invalid_input(file.path, " became unreadable while it was being read");
    return text + rest;
  }

  std::vector<InputFile> files_;
  std::vector<Index> firsts_{0};  // the first chunk of each file, and then their number
};

}  // namespace tileyard
