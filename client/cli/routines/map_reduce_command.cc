#include "client/cli/routines/map_reduce_command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "client/cli/jobs/job_runner.h"
#include "client/cli/reports/array_report.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"
#include "core/formats/output/atomic_file.h"
#include "core/formats/text/number_text.h"

namespace tileyard {
namespace {

struct Pair {
  std::string key;
  v1::Scalar value;
};

std::string identifier(const std::string& word) {
  if (word.empty() || !std::ranges::all_of(word, [](char c) { return absl::ascii_isalnum(c) || c == '_'; }))
    throw bad_input("'", word, "' is not the name of a routine or a parameter");
  return word;
}

std::string call_text(const Arguments& arguments) {
  std::vector<std::string> files = arguments.all("MORE");
  files.insert(files.begin(), arguments.text("FILE"));
  for (std::string& file : files) {
    file = std::filesystem::absolute(file);
    if (file.find('|') != std::string::npos) throw bad_input("the path ", file, " cannot have | in it");
  }
  std::string text = absl::StrCat("pairs = ", identifier(arguments.text("ROUTINE")), "(",
                                  text_literal(absl::StrJoin(files, "|")));
  for (const std::string& setting : arguments.all("--set")) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw bad_input("--set is written NAME=VALUE, not '", setting, "'");
    const std::string value = setting.substr(equals + 1);
    absl::StrAppend(&text, ", ", identifier(setting.substr(0, equals)), "=",
                    parse_complex(value) ? value : text_literal(value));
  }
  return text + ")";
}

v1::InlineArray download(const Session& session, const std::string& name) {
  v1::DownloadArrayRequest request;
  request.set_name(name);
  v1::InlineArray array;
  must(session.client().download_array(request, [&](const v1::DownloadArrayResponse& part) {
    if (part.has_layout()) {
      *array.mutable_shape() = part.layout().shape();
      array.set_type(part.layout().type());
    }
    array.mutable_data()->append(part.block().data());
    return absl::OkStatus();
  }));
  return array;
}

std::vector<Pair> download_pairs(const Session& session, const std::string& name) {
  const std::string bytes = download(session, name + ".bytes").data();
  const auto ends = scalars_by_row(download(session, name + ".ends"));
  const auto values = scalars_by_row(download(session, name + ".values"));
  std::vector<Pair> pairs(ends.size());
  Index at = 0;
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    for (; at < ends[k].at(0).integer(); ++at) pairs[k].key += bytes.at(at * sizeof(std::int32_t));
    pairs[k].value = values.at(k).at(0);
  }
  return pairs;
}

// NaN counts as the least.
long double size_of_value(const Pair& pair) {
  const v1::Scalar& x = pair.value;
  if (x.has_integer()) return x.integer();
  const double size = x.has_real() ? x.real() : std::hypot(x.complex().real(), x.complex().imaginary());
  return std::isnan(size) ? -HUGE_VAL : size;
}

Report map_reduce(const Arguments& arguments) {
  const std::optional<std::int64_t> top = arguments.integer("--top", 0);
  v1::SubmitJobRequest request = submission_from(arguments);
  v1::Workflow& workflow = *request.mutable_workflow();
  workflow.set_name("map-reduce");
  workflow.add_steps()->set_call(call_text(arguments));
  const std::string target = arguments.text("--output");
  if (top && is_kept(target))
    throw bad_input("a kept record has all the pairs: leave out --top, or write them to a file");
  std::optional<AtomicFile> file;
  if (!target.empty() && !is_kept(target)) file.emplace(must_accept(AtomicFile::create(target)));

  Session session = is_kept(target) ? Session::connect_ready(arguments) : Session::for_computing(arguments);
  v1::Output& output = (*workflow.mutable_outputs())["pairs"];
  output.set_keep(is_kept(target) ? kept_name(target) : session.temporary_name());
  if (!is_kept(target)) output.set_lease(session.lease());
  const v1::Job job = run_job(session, request);
  Report report = describe_job(job);
  if (is_kept(target)) return report;
  if (job.kept().at("pairs").record().kind() != "pairs")
    throw bad_input(arguments.text("ROUTINE"), " gives no keys and values: run it with 'tileyard call'");

  std::vector<Pair> pairs = download_pairs(session, output.keep());
  report.json.set("keys", pairs.size());
  if (top) {
    std::ranges::stable_sort(pairs, std::greater<>(), size_of_value);
    pairs.resize(std::min(*top, std::ssize(pairs)));
  }
  std::string lines;
  for (const Pair& pair : pairs) {
    absl::StrAppend(&lines, file ? pair.key : plain_text(pair.key), "\t",
                    file ? exact_scalar_text(pair.value) : scalar_text(pair.value), "\n");
  }
  if (file) {
    must_accept(file->append(lines));
    must_accept(file->commit());
    return report;
  }
  report.text = lines;
  report.json.set("pairs", Json::list(pairs, [](const Pair& pair) {
                    return Json(std::vector<Json>{pair.key, scalar_json(pair.value)});
                  }));
  return report;
}

}  // namespace

Command map_reduce_command() {
  return {"map-reduce",
          "Run a plugin's map-reduce over text files, and print each key and its value.",
          Options{{"ROUTINE", "", "A routine that calls map_reduce_text.", Option::required},
                  {"FILE", "", "A text file under a data root.", Option::required},
                  {"MORE", "", "Further files.", Option::repeated},
                  {"-o,--output", "OUT", "A file for the lines, or @name to keep the pairs as a record."},
                  {"--top", "N", "Only the N greatest values, the greatest first."},
                  {"--set", "NAME=VALUE", "A further argument of the routine. May be repeated.",
                   Option::repeated}} +
              submission_options() + Session::options(),
          {"map-reduce word_count a.txt b.txt --plugin word_count.so --top 10"},
          map_reduce};
}

}  // namespace tileyard
