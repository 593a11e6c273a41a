// Reads files of tiles for all agents, with each file opened by one of them.
#pragma once

#include <map>
#include <mutex>

#include "agent/fabric/peer_questions.h"
#include "agent/files/open_file.h"

namespace tileyard {

// The number of the agent that wrote a file of tiles.
std::int32_t writer_of(const std::string& path);
// Both throw Error(kDataLost).
OpenFile open_tile_file(const std::string& path);
void read_tile_file(const OpenFile& file, Index offset, std::span<std::byte> into);

// After a change of size, each agent needs some tiles of every file. If each opened them all, a thousand
// agents would put a million requests to the file system's one server of names. So a file is read by the
// agent with the number of its writer, which sends on what others ask for. Any thread may call.
class SharedReads {
 public:
  // One thread's reads. They throw Error(kDataLost), perhaps from a later call.
  class Reader {
   public:
    // `use` is the same on all agents that read for one request, and unlike that of any other request.
    Reader(SharedReads& reads, std::int64_t use) : reads_(reads), use_(use), asker_(reads.questions_) {}

    // As PeerQuestions::Asker::ask.
    void read(const std::string& path, Index offset, std::span<std::byte> into,
              const std::function<void()>& then = nullptr);
    void read_size(const std::string& path, Index& size);
    void finish() { asker_.finish(); }
    void abandon() { asker_.abandon(); }
    AgentId self() const { return reads_.self_; }

   private:
    SharedReads& reads_;
    const std::int64_t use_;
    std::map<std::string, std::shared_ptr<OpenFile>> own_files_;
    PeerQuestions::Asker asker_;
  };

  SharedReads(PeerQuestions& questions, AgentId self, std::int32_t agents);

 private:
  std::shared_ptr<OpenFile> open_once(std::int64_t use, const std::string& path);
  void answer(std::span<const std::byte> question, const AnswerPlace& place);

  PeerQuestions& questions_;
  const AgentId self_;
  const std::int32_t agents_;
  std::mutex mutex_;
  std::map<std::pair<std::int64_t, std::string>, std::weak_ptr<OpenFile>> open_;
  std::map<const OpenFile*, std::shared_ptr<OpenFile>> held_for_peers_;  // until they stop asking
  std::shared_ptr<void> service_;
};

}  // namespace tileyard
