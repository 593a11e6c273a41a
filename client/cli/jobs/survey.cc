#include "client/cli/jobs/survey.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "client/cli/jobs/sparse_input.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "client/cli/transfers/transfer.h"
#include "core/workflow/download_label.h"

namespace tileyard {
namespace {

// Files in memory, unlike pipes, cannot fill up while the other side waits.
Descriptor memory_file() {
  Descriptor file(memfd_create("tileyard", MFD_CLOEXEC));
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot create a file in memory");
  return file;
}

std::string contents_of(const Descriptor& file) {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t count = 0; (count = pread(file.number(), piece.data(), piece.size(), std::ssize(text))) > 0;)
    text.append(piece.data(), count);
  return text;
}

template <class Reply>
Reply parsed(std::string_view answer) {
  Reply reply;
  if (!reply.ParseFromString(answer)) throw bad_input("tileyard-agent gave an answer that cannot be read");
  return reply;
}

std::string ask_agent(const std::string& mode, const google::protobuf::Message& request,
                      const std::vector<std::string>& plugins, const std::vector<std::string>& options = {}) {
  const Descriptor input = memory_file();
  const Descriptor output = memory_file();
  const Descriptor errors = memory_file();
  if (!request.SerializeToFileDescriptor(input.number())) throw bad_input("the workflow is too large");
  lseek(input.number(), 0, SEEK_SET);
  ProcessSpec spec{.words = {sibling_program("tileyard-agent"), mode},
                   .environment = {"OPENBLAS_NUM_THREADS=1"},
                   .input = input.number(),
                   .output = output.number(),
                   .errors = errors.number(),
                   .orphan_signal = SIGKILL};
  for (const std::string& plugin : plugins) spec.words.insert(spec.words.end(), {"--plugin", plugin});
  spec.words.insert(spec.words.end(), options.begin(), options.end());
  Process agent = Process::start(spec);
  while (agent.running()) pause_for(std::chrono::milliseconds(2));
  const int code = agent.wait();
  if (code == 0) return contents_of(output);
  const std::string why = last_line(errors.number());
  if (why.empty()) throw bad_input("tileyard-agent ", mode, " failed with exit code ", code);
  throw bad_input(absl::StripPrefix(why, "tileyard-agent: "));
}

// Leaves only the files that the agents of `cluster` can reach. The others become shapes, and kept outputs.
void stand_in_for_files(v1::Workflow& workflow, const v1::Cluster& cluster) {
  stand_in_for_sparse_files(workflow);
  for (auto& [key, source] : *workflow.mutable_arrays()) {
    if (source.file().empty()) continue;
    const MatrixHeader header = SourceFile(source.file()).reader->header();
    source.set_file(path_for_agents(cluster, source.file()).value_or(""));
    if (!source.file().empty()) continue;
    source.set_rows(absl::StrCat(header.rows));
    const std::vector<Index> shape = header.shape();
    source.set_cols(absl::StrJoin(shape.begin() + 1, shape.end(), ", "));
    if (source.type().empty()) source.set_type(name_of(header.type));
  }
  int count = 0;
  for (auto& [key, output] : *workflow.mutable_outputs()) {
    if (output.file().empty()) continue;
    output.set_file(path_for_agents(cluster, output.file()).value_or(""));
    if (!output.file().empty()) continue;
    (*output.mutable_labels())[kDownloadLabel] = "";
    if (output.keep().empty()) output.set_keep(absl::StrCat("tmp-dry-run-", ++count));
  }
}

// Describes a kept array or record as it would lie on `agents`.
internal::StoredValue stored(const v1::Array& array, bool same_agents, std::uint64_t& storage) {
  const auto fill = [&](internal::StoredArray& into, const v1::Layout& layout) {
    into.set_storage(++storage);
    *into.mutable_layout() = layout;
    if (same_agents) return;
    into.mutable_layout()->clear_grid_rows();
    into.mutable_layout()->clear_grid_cols();
  };
  internal::StoredValue value;
  if (!array.has_record()) fill(*value.mutable_array(), array.layout());
  value.set_record_kind(array.record().kind());
  for (const auto& [field, layout] : array.record().arrays()) fill((*value.mutable_arrays())[field], layout);
  *value.mutable_scalars() = array.record().scalars();
  return value;
}

}  // namespace

std::vector<v1::Function> local_functions(const std::vector<std::string>& plugins) {
  const auto reply = parsed<internal::Register>(ask_agent("--describe", internal::Survey(), plugins));
  return {reply.functions().begin(), reply.functions().end()};
}

LocalSurvey survey_locally(internal::Survey survey, const Session* session,
                           const std::vector<std::string>& plugins,
                           const std::vector<std::string>& prediction_words) {
  v1::Cluster here;
  here.add_data_roots("/");
  survey.add_data_roots("/");
  internal::Submission& submission = *survey.mutable_submission();
  stand_in_for_files(*submission.mutable_workflow(), here);
  std::uint64_t storage = 0;
  for (const auto& [key, source] : submission.workflow().arrays()) {
    if (source.use().empty() || session == nullptr) continue;
    (*submission.mutable_inputs())[source.use()] =
        stored(must(session->client().get_array(source.use(), true)),
               survey.agents() == session->cluster().agents_size(), storage);
  }
  submission.set_job(static_cast<std::int64_t>(storage) + 1);
  const std::string answer = ask_agent("--survey", survey, plugins, prediction_words);
  const std::size_t line = prediction_words.empty() ? 0 : answer.find('\n') + 1;
  LocalSurvey found{parsed<internal::SurveyResult>(std::string_view(answer).substr(line)),
                    answer.substr(0, line)};
  if (found.result.has_error()) throw Failure::from(found.result.error());
  return found;
}

v1::Estimate estimate_in(Session& session, v1::Workflow workflow) {
  stand_in_for_files(workflow, session.cluster());
  return must(session.client().estimate_job(workflow));
}

}  // namespace tileyard
