#include "daemon/submissions/job_files.h"

#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

// A job that is still not running after this is taken to be in a queue.
constexpr Seconds kTimeToStart{0.1};

bool has_checksums(const std::string& mark) { return !FileMark::parse(mark).checksums.empty(); }

}  // namespace

JobFiles::JobFiles(Strand& strand, AgentLinks& links, ClusterFiles& cluster_files, JobRecord& record,
                   Wake wake)
    : strand_(strand),
      links_(links),
      cluster_files_(cluster_files),
      record_(record),
      wake_(std::move(wake)),
      input_links_(cluster_files.keep_links(record.get().input_links())),
      listening_(links.listen(record.get().job(), *this, AgentLinks::Topic::files)) {}

JobFiles::~JobFiles() { start_over(); }

void JobFiles::expect(const std::set<std::string>& paths) {
  for (const std::string& path : paths) record_.file_mark(path);
}

// The files that routines open may be read long after the job's start.
void JobFiles::take_survey(const internal::SurveyResult& survey) {
  if (survey.files().empty()) return;
  bool news = false;
  for (const auto& [path, mark] : survey.files()) {
    news = news || !record_.get().files().contains(path);
    if (std::string& known = record_.file_mark(path); known.empty()) known = mark;
  }
  *record_.edit().mutable_input_links() = survey.input_links();
  input_links_ = cluster_files_.keep_links(record_.get().input_links());
  if (news) read();
}

google::protobuf::Map<std::string, std::string> JobFiles::marks() const {
  google::protobuf::Map<std::string, std::string> marks;
  for (const auto& [path, mark] : record_.get().files()) {
    if (!mark.empty()) marks[path] = mark;
  }
  return marks;
}

bool JobFiles::known() const {
  return std::all_of(record_.get().files().begin(), record_.get().files().end(),
                     [](const auto& file) { return has_checksums(file.second); });
}

void JobFiles::read() {
  alarm_ = {};
  internal::DaemonMessage message;
  message.mutable_checksum_files()->set_job(record_.get().job());
  for (const auto& [path, mark] : record_.get().files()) {
    if (!has_checksums(mark) && asked_.insert(path).second) message.mutable_checksum_files()->add_paths(path);
  }
  if (!message.checksum_files().paths().empty()) links_.broadcast(message);
}

void JobFiles::read_soon() {
  if (!alarm_ && !reading() && !known()) alarm_ = strand_.after(kTimeToStart, [this] { read(); });
}

void JobFiles::start_over() {
  alarm_ = {};
  parts_.clear();
  status_ = absl::OkStatus();
  if (std::exchange(asked_, {}).empty()) return;
  internal::DaemonMessage message;
  message.mutable_stop_job()->set_job(record_.get().job());
  links_.broadcast(message);
}

void JobFiles::on_message(AgentId agent, internal::AgentMessage& message) {
  status_.Update(add(agent, message.file_checksums()));
  if (!status_.ok()) wake_();
}

absl::Status JobFiles::add(AgentId agent, const internal::FileChecksums& part) {
  if (part.has_error()) return as_status(part.error());
  std::string& known = record_.file_mark(part.path());
  if (has_checksums(known)) return absl::OkStatus();
  const FileMark mark = FileMark::parse(part.mark());
  if (known.empty()) known = FileMark{mark.bytes, mark.seconds, mark.nanoseconds}.text();
  if (!mark.same_size_and_time(FileMark::parse(known)))
    return failure(v1::Error::DATA_LOST, part.path(), " has changed since the job was submitted");

  Parts& parts = parts_[part.path()];
  if (!parts.from.insert(agent).second) return absl::OkStatus();
  if (parts.from.size() == 1) {
    parts.sum = mark;
  } else {
    std::ranges::transform(parts.sum.checksums, mark.checksums, parts.sum.checksums.begin(), std::bit_xor());
  }
  if (std::ssize(parts.from) < links_.agents()) return absl::OkStatus();
  known = parts.sum.text();
  parts_.erase(part.path());
  record_.touch();
  asked_.erase(part.path());
  wake_();
  return absl::OkStatus();
}

}  // namespace tileyard
