#include "agent/checkpoint/shared_reads.h"

#include <fcntl.h>

#include <cstring>

#include "agent/host/failure.h"

namespace tileyard {
namespace {

constexpr std::uint64_t kTopic = 0;  // the others are jobs
constexpr Index kOffsetOfSize = -1;
constexpr Index kMostBytesInARead = PeerQuestions::kWindowBytes / 2;
constexpr std::size_t kMostFilesHeld = 256;

// The path follows.
struct ReadQuestion {
  std::int64_t use;
  Index offset;
};

void read_or_measure(const OpenFile& file, Index offset, std::span<std::byte> into) {
  if (offset != kOffsetOfSize) return read_tile_file(file, offset, into);
  const Index size = lseek(file.descriptor(), 0, SEEK_END);
  std::memcpy(into.data(), &size, std::min(sizeof size, into.size()));
}

}  // namespace

// Its name ends in -AGENT.tiles.
std::int32_t writer_of(const std::string& path) {
  return static_cast<std::int32_t>(std::strtol(path.c_str() + (path.rfind('-') + 1), nullptr, 10));
}

OpenFile open_tile_file(const std::string& path) try {
  return {open(path.c_str(), O_RDONLY | O_CLOEXEC), behind_link(path), "read the checkpoint file"};
} catch (const Error& error) {
  throw Error(kDataLost, error.what());
}

void read_tile_file(const OpenFile& file, Index offset, std::span<std::byte> into) {
  while (!into.empty()) {
    const ssize_t count = pread(file.descriptor(), into.data(), into.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw file.error("read the checkpoint file", kDataLost);
    if (count == 0)
      throw Error(kDataLost, "the checkpoint file " + file.name() + " is damaged: it is cut short");
    into = into.subspan(count);
    offset += count;
  }
}

void SharedReads::Reader::read(const std::string& path, Index offset, std::span<std::byte> into,
                               const std::function<void()>& then) {
  const AgentId reader{writer_of(path) % reads_.agents_};
  if (reader == reads_.self_) {
    std::shared_ptr<OpenFile>& file = own_files_[path];
    if (!file) file = reads_.open_once(use_, path);
    read_or_measure(*file, offset, into);
    if (then) then();
    return;
  }
  std::vector<std::byte> question(sizeof(ReadQuestion) + path.size());
  std::memcpy(&question[sizeof(ReadQuestion)], path.data(), path.size());
  do {
    const Index count = std::min(std::ssize(into), kMostBytesInARead);
    const ReadQuestion head{use_, offset};
    std::memcpy(question.data(), &head, sizeof head);
    asker_.ask(reader, kTopic, question, {into.data(), count}, count == std::ssize(into) ? then : nullptr);
    into = into.subspan(count);
    offset += count;
  } while (!into.empty());
}

void SharedReads::Reader::read_size(const std::string& path, Index& size) {
  read(path, kOffsetOfSize, std::as_writable_bytes(std::span(&size, 1)));
}

SharedReads::SharedReads(PeerQuestions& questions, AgentId self, std::int32_t agents)
    : questions_(questions),
      self_(self),
      agents_(agents),
      service_(questions.offer(
          kTopic, {std::bind_front(&SharedReads::answer, this), [this] { held_for_peers_.clear(); }})) {}

std::shared_ptr<OpenFile> SharedReads::open_once(std::int64_t use, const std::string& path) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<OpenFile> file = open_[{use, path}].lock();
  if (file) return file;
  std::erase_if(open_, [](const auto& entry) { return entry.second.expired(); });
  file = std::make_shared<OpenFile>(open_tile_file(path));
  open_[{use, path}] = file;
  return file;
}

void SharedReads::answer(std::span<const std::byte> question, const AnswerPlace& place) {
  ReadQuestion head{};
  std::memcpy(&head, question.data(), sizeof head);
  const std::string path(reinterpret_cast<const char*>(&question[sizeof head]),
                         question.size() - sizeof head);
  const std::shared_ptr<OpenFile> file = open_once(head.use, path);
  if (held_for_peers_.size() == kMostFilesHeld) held_for_peers_.clear();
  held_for_peers_[file.get()] = file;
  read_or_measure(*file, head.offset, {place.data, static_cast<std::size_t>(place.bytes)});
}

}  // namespace tileyard
