// The .npy files that one job reads and writes, from all agents in parallel.
#pragma once

#include <list>
#include <mutex>

#include "agent/files/input_files.h"
#include "agent/files/npy_tiles.h"
#include "agent/files/npy_writer.h"
#include "agent/host/flow_host.h"
#include "core/disk/remover.h"

namespace tileyard {

// It belongs to the job's own stack, and must outlive the job's tasks.
class NpyFiles {
 public:
  // `tag` and `epoch` name the job's unfinished files: the same on every agent, and unlike any other job's.
  NpyFiles(const DataRoots& roots, InputFiles& inputs, std::string tag, Index epoch)
      : roots_(roots), inputs_(inputs), tag_(std::move(tag)), epoch_(epoch) {}
  ~NpyFiles() { remove_unfinished(); }

  // New files get this umask, in octal, instead of the agent's own.
  void follow_umask(std::string_view text);

  // As in WorkflowRuntime.
  Array load(FlowHost& host, const std::string& path, ArraySpec spec);
  // A survey has no `place`.
  void save(FlowHost& host, const Array& array, const std::string& path,
            const std::optional<NpyWriter::Place>& place);
  bool has_saved() const { return saves_ > 0; }

  // Any thread may call.
  void remove_unfinished();

 private:
  struct Target {
    OpenFile directory;
    std::string part_name;
    // Only on agent 0, which holds the part open from its creation, to mark it as in use.
    std::optional<OpenFile> held;
    std::unique_ptr<Remover> remover;
  };

  // Agent 0 does these, before and after all agents write.
  void create_part(const std::filesystem::path& output, const std::string& header, Index bytes);
  void put_in_place(const std::filesystem::path& output);
  void write_share(FlowHost& host, const NpyWriter& writer);
  // Whether a new file in this folder should follow `umask_`.
  bool sets_mode(const std::filesystem::path& folder) const;
  std::string part_name_in(Index epoch, const std::filesystem::path& output) const;

  const DataRoots& roots_;
  InputFiles& inputs_;
  const std::string tag_;
  const Index epoch_;
  std::list<NpySource> sources_;
  Index saves_ = 0;
  std::optional<mode_t> umask_;
  std::mutex mutex_;
  std::optional<Target> target_;  // of the save under way, or of the one that failed
};

}  // namespace tileyard
