// The files that one job reads, and whether they still hold what they did when it was submitted.
#pragma once

#include <list>
#include <map>
#include <set>

#include "agent/files/data_roots.h"
#include "agent/files/file_checksums.h"
#include "agent/host/flow_host.h"

namespace tileyard {

// An agent's part of the checksums of a file as it is now. Throws Error.
FileMark checksum_share(const DataRoots& roots, const std::string& path, AgentId self, std::int32_t agents,
                        std::int32_t threads, const std::function<bool()>& stopping);

// It belongs to the job's own stack. Refusals are thrown as Error.
class InputFiles {
 public:
  using Marks = std::map<std::string, std::string>;  // the text of a FileMark, by path

  struct Setting {
    Marks expected;
    std::string tag;  // the same in every run of the job, and unlike any other job's
    std::int32_t threads = 1;
    // As in Submission.
    double accepted = 0;
    bool restarted = false;
  };

  InputFiles(const DataRoots& roots, Setting setting) : roots_(roots), setting_(std::move(setting)) {}

  // For loading its tiles. `check` must follow.
  OpenFile open(const std::string& path);
  // As Flow::input_file. `check` must follow.
  InputFile find(const std::string& path);
  // Waits for all tasks. Then the files that were opened since the last call must have their checksums; or,
  // where those are not known yet, this agent's part goes to `summed`. With `loaded_once`, the tasks of all
  // agents together have read each element of the file once, and so it need not be read again.
  void check(FlowHost& host, bool loaded_once = false);
  std::function<void(const std::string& path, const FileMark& part)> summed;

  // Call before the job writes `path`. If it has read that file, a link keeps it for the job's later runs.
  void keep_if_read(const std::string& path);
  bool replaced_one() const { return replaced_one_; }

  // Of the files opened so far: their sizes and times, and where `keep_if_read` would put its links.
  const Marks& marks() const { return marks_; }
  std::vector<std::string> links() const;

 private:
  struct Opened {
    Opened(OpenFile own, const FileMark& mark) : file(std::move(own)), before(mark), sums(mark) {}

    OpenFile file;
    FileMark before;
    FileChecksums sums;
    std::string name;  // under which a routine reads it, which may come to mean another file
  };

  std::filesystem::path link_for(const std::string& path) const;
  FileMark expected(const std::string& path) const;
  void check(FlowHost& host, Opened& opened, bool loaded_once);

  const DataRoots& roots_;
  const Setting setting_;
  Marks marks_;
  std::list<Opened> unchecked_;
  std::set<std::string> summed_;
  std::map<std::pair<dev_t, ino_t>, std::set<std::string>> paths_;
  std::set<std::string> resolved_;
  bool replaced_one_ = false;
};

}  // namespace tileyard
