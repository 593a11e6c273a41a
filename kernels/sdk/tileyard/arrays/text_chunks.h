// Text files cut into chunks of whole lines, at places that depend on nothing but the files.
#pragma once

#include <tileyard/flow.h>

#include <fstream>
#include <memory_resource>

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
      require_text(file);
      firsts_.push_back(firsts_.back() + (file.bytes + kBytes - 1) / kBytes);
    }
  }

  Index size() const { return firsts_.back(); }

  // Calls visit(line) for each line that starts in the chunk, without its "\n", "\r\n" or "\r", and without
  // UTF-8's byte-order mark, which files that were joined have on later lines too. The text is held in
  // `memory`.
  template <class Visit>
  void for_each_line(Index chunk, const Visit& visit,
                     std::pmr::memory_resource* memory = std::pmr::get_default_resource()) const {
    const std::pmr::string text = read(chunk, memory);
    std::size_t feed = text.find('\n'), carriage = text.find('\r');
    for (std::size_t begin = 0; begin < text.size();) {
      if (feed < begin) feed = text.find('\n', begin);
      if (carriage < begin) carriage = text.find('\r', begin);
      const std::size_t end = std::min({feed, carriage, text.size()});
      const std::string_view line(&text[begin], end - begin);
      visit(line.starts_with(kByteOrderMark) ? line.substr(kByteOrderMark.size()) : line);
      begin = after_line_end(text, end);
    }
  }

 private:
  static constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

  // Its lines would otherwise be nonsense, with no error.
  static void require_text(const InputFile& file) {
    std::string start(std::min<Index>(file.bytes, 1024), '\0');
    if (!std::ifstream(file.path, std::ios::binary).read(start.data(), std::ssize(start)))
      throw invalid_input(file.path, " cannot be read: check its permissions");
    if (start.starts_with("\x1F\x8B")) throw invalid_input(file.path, " is compressed: unpack it first");
    if (const std::size_t zero = start.find('\0'); zero != std::string::npos)
      throw invalid_input(file.path, " has binary data at byte ", zero,
                          ": give plain text, and if it is in UTF-16, save it as UTF-8");
  }

  static std::size_t after_line_end(std::string_view text, std::size_t end) {
    return end >= text.size() ? text.size() : end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
  }

  // The byte before a chunk says whether a line starts with it, and its last line may reach far beyond it.
  std::pmr::string read(Index chunk, std::pmr::memory_resource* memory) const {
    const auto number = std::ranges::upper_bound(firsts_, chunk) - firsts_.begin() - 1;
    const InputFile& file = files_[number];
    const Index begin = (chunk - firsts_[number]) * kBytes;
    const Index from = std::max<Index>(begin - 1, 0);
    const Index size = std::min(begin + kBytes, file.bytes) - from;
    std::pmr::string text(memory);
    text.reserve(size + size / 16);  // so that an ordinary last line fits too
    text.resize(size);
    std::ifstream in(file.path, std::ios::binary);
    if (!in.seekg(from).read(text.data(), std::ssize(text)))
      throw invalid_input(file.path, " became shorter, or unreadable, while it was being read");
    if (begin > 0) text.erase(0, after_line_end(text, text.find_first_of("\r\n")));
    for (char byte = 0; !text.empty() && text.back() != '\n' && text.back() != '\r' && in.get(byte);)
      text += byte;
    if (in.bad()) throw invalid_input(file.path, " became unreadable while it was being read");
    return text;
  }

  std::vector<InputFile> files_;
  std::vector<Index> firsts_{0};  // the first chunk of each file, and then their number
};

}  // namespace tileyard
