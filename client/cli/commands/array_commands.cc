// put, get, ls, rm, show and gen.
#include <algorithm>
#include <filesystem>

#include "client/cli/commands/groups.h"
#include "client/cli/jobs/job_runner.h"
#include "client/cli/jobs/sparse_input.h"
#include "client/cli/jobs/staged_workflow.h"
#include "client/cli/reports/array_report.h"
#include "client/cli/reports/corner.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"
#include "core/formats/matrix_path.h"

namespace tileyard {
namespace {

// The array A, from `source` to `operand`.
v1::SubmitJobRequest passage(const std::string& name, const v1::ArraySource& source,
                             const std::string& operand) {
  v1::SubmitJobRequest request;
  v1::Workflow& workflow = *request.mutable_workflow();
  workflow.set_name(name);
  (*workflow.mutable_arrays())["A"] = source;
  send_to((*workflow.mutable_outputs())["A"], operand);
  return request;
}

Report put(const Arguments& arguments) {
  const std::string path = arguments.text("FILE");
  if (MatrixPath::parse(arguments.text("NAME")).format != FileFormat::unknown) {
    throw bad_input("the file comes first and the name second, as in: tileyard put A.npy A");
  }
  const std::string name = kept_name(arguments.text("NAME"));
  v1::ArraySource source = source_of(path);
  apply_layout_options(arguments, source);
  std::optional<SourceFile> file(std::in_place, path, requested_type(source, {}));
  const Json remarks = Json::list(file->reader->remarks());
  const auto describe = [&](const v1::Array& kept, const std::string& contents) {
    Report report{array_json(kept), absl::StrCat("@", name, ": ", contents, "\n")};
    report.json.set("remarks", remarks);
    return report;
  };
  Session session = Session::connect_ready(arguments);
  if (choose_sparse(source, arguments, false, "")) {
    v1::Output output;
    output.set_keep(name);
    const MatrixHeader header = file->reader->header();
    const v1::Array kept = upload_sparse(session, *file, source, {}, output);
    return describe(kept, absl::StrCat(header.rows, " x ", header.cols, " sparse, entries: ",
                                       kept.record().scalars().at("entries").integer()));
  }
  v1::Array array;
  const ElementType type = file->reader->header().type;
  if (file->type.value_or(type) == type && !path_for_agents(session.cluster(), path)) {
    array.set_name(name);
    *array.mutable_layout() = requested_layout(source, {});
    file->check_fits(session, array.layout().structure());
    array = file->upload(session, array);
  } else {
    file.reset();
    array = StagedWorkflow(passage("put", source, "@" + name)).run(session).kept().at("A");
  }
  return describe(array, shape_text(header_of(array.layout())));
}

Report get(const Arguments& arguments) {
  const std::string name = kept_name(arguments.text("NAME"));
  OutputFile file(arguments.text("FILE"));
  Session session = Session::connect_ready(arguments);
  const v1::Array array = must(session.client().get_array(name, true));
  if (array.has_record() && !array.record().arrays().empty()) {
    throw bad_input("@", name, " has several parts; get one at a time, such as ", name, ".",
                    sorted(array.record().arrays()).begin()->first);
  }
  if (const std::optional<std::string> reachable = path_for_agents(session.cluster(), file.path)) {
    run_job(session, passage("get", source_of("@" + name), *reachable));
  } else {
    file.download(session, name);
  }
  Report report{array_json(array),
                absl::StrCat(plain_text(file.path), ": ", shape_text(header_of(array.layout())), "\n")};
  report.json.set("file", file.path);
  return report;
}

Report list(const Arguments& arguments) {
  const std::vector<v1::Array> arrays = must(Session::connect(arguments).client().list_arrays());
  std::vector<std::vector<std::string>> rows = {array_heading()};
  for (const v1::Array& array : arrays) rows.push_back(array_row(array));
  return {{{"arrays", Json::list(arrays, array_json)}}, arrays.empty() ? "" : format_table(rows)};
}

Report remove(const Arguments& arguments) {
  std::vector<std::string> names = arguments.all("MORE");
  names.insert(names.begin(), arguments.text("NAME"));
  for (std::string& name : names) name = kept_name(name);
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  const Session session = Session::connect(arguments);
  // A misspelt name leaves all of them in place.
  for (const std::string& name : names) must(session.client().get_array(name));
  for (const std::string& name : names) must(session.client().delete_array(name));
  return {{{"removed", Json::list(names)}}};
}

void add_corner(Report& report, const Corner& corner, const MatrixHeader& header) {
  report.json.set("values", elements_json(corner.elements()));
  report.text += elements_text(corner.elements());
  if (corner.rows() < header.rows || corner.cols() < header.cols) {
    absl::StrAppend(&report.text, "(the first ", counted(corner.rows(), "row"),
                    header.vector ? "" : " and " + counted(corner.cols(), "column"), ")\n");
  }
  if (!header.extents.empty())
    report.text += "(each row runs through all later axes, the last one fastest)\n";
}

Report show(const Arguments& arguments) {
  constexpr Index kMost = 1000;
  const Index rows = arguments.integer("--rows", 0, kMost).value_or(8);
  const Index cols = arguments.integer("--cols", 1, kMost).value_or(6);
  const std::string operand = arguments.text("A");
  std::error_code ignored;
  if (!is_kept(operand) &&
      (MatrixPath::parse(operand).format != FileFormat::unknown || operand.find('/') != std::string::npos ||
       std::filesystem::exists(operand, ignored))) {
    const SourceFile file(operand);
    const MatrixHeader header = file.reader->header();
    Report report{shape_json(header), absl::StrCat(plain_text(operand), ": ", shape_text(header), "\n")};
    report.json.set("file", operand);
    add_corner(report, Corner::of_file(*file.reader, rows, cols), header);
    return report;
  }
  const std::string name = kept_name(operand);
  const Session session = Session::connect(arguments);
  const v1::Array array = must(session.client().get_array(name));
  Report report{array_json(array), format_table({array_heading(), array_row(array)})};
  if (array.has_error()) absl::StrAppend(&report.text, plain_text(array.error().message()), "\n");
  for (const auto& [field, layout] : sorted(array.record().arrays())) {
    absl::StrAppend(&report.text, name, ".", field, ": ", shape_text(header_of(layout)), "\n");
  }
  for (const auto& [field, scalar] : sorted(array.record().scalars())) {
    absl::StrAppend(&report.text, name, ".", field, " = ", scalar_text(scalar), "\n");
  }
  if (array.state() == v1::Array::READY && !array.has_record()) {
    const MatrixHeader header = header_of(array.layout());
    add_corner(report, Corner::of_kept(session.client(), name, header, rows, cols), header);
  }
  return report;
}

Report generate(const Arguments& arguments) {
  const std::string kind = arguments.choice("KIND", {"spd", "random", "normal", "ones", "zeros", "identity"});
  const std::int64_t rows = arguments.integer("ROWS", 0).value_or(0);
  std::optional<std::int64_t> cols = arguments.integer("COLS", 0);
  if (kind == "spd" && cols.value_or(rows) != rows)
    throw bad_input("an spd matrix is square: leave out COLS");
  if (!cols && (kind == "spd" || kind == "identity")) cols = rows;
  v1::ArraySource source;
  source.set_label(source_of(arguments.text("--output")).label());
  source.set_fill(kind);
  source.set_rows(absl::StrCat(rows));
  if (cols) source.set_cols(absl::StrCat(*cols));
  for (const std::string& word : arguments.all("MORE")) {
    Arguments extent;
    extent.add("MORE", word);
    absl::StrAppend(source.mutable_cols(), ", ", *extent.integer("MORE", 0));
  }
  if (arguments.has("--seed") && kind != "spd" && kind != "random" && kind != "normal")
    throw bad_input("only spd, random and normal take a seed: leave out --seed");
  source.set_seed(absl::StrCat(arguments.integer("--seed", 0).value_or(0)));
  apply_layout_options(arguments, source);
  StagedWorkflow workflow(passage("gen", source, arguments.text("--output")));
  return describe_job(run_for_command(workflow, arguments));
}

}  // namespace

CommandGroup array_commands() {
  const Option name{"NAME", "", "The array's name in the cluster, with or without its @.", Option::required};
  const Option input{"FILE", "", "A .npy, .mtx, .mtx.gz or .csv file, or FILE:/name for .npz, .h5 or .mat.",
                     Option::required};
  const Option output{"FILE", "", "A .npy, .mtx, .mtx.gz or .csv file, or FILE.h5:/name.", Option::required};
  return {"Arrays",
          {{"put",
            "Load a file into the cluster, under a name.",
            Options{input, name, {"--sparse", "", "Keep a coordinate file as a sparse matrix."}} +
                layout_options(),
            {"put K.mtx K", "put model.npz:/K K", "put K.npy K --structure symmetric --tile 512"},
            put},
           {"get", "Write a kept array to a file.", {name, output}, {"get K K.npy", "get F.R R.csv"}, get},
           {"ls", "List the arrays that the cluster keeps.", {}, {"ls"}, list},
           {"rm",
            "Delete kept arrays.",
            {name, {"MORE", "", "Further names.", Option::repeated}},
            {"rm K F"},
            remove},
           {"show",
            "Print an array's shape and its first elements.",
            {{"A", "", "A file, or @name.", Option::required},
             {"--rows", "N", "How many rows. Default: 8."},
             {"--cols", "N", "How many columns. Default: 6."}},
            {"show @K", "show x.npy --rows 20"},
            show},
           {"gen",
            "Generate an array.",
            Options{{"KIND", "", "spd, random (uniform), normal, ones, zeros or identity.", Option::required},
                    {"ROWS", "", "How many rows.", Option::required},
                    {"COLS", "",
                     "How many columns. Without it, spd and identity are square, and the rest vectors."},
                    {"MORE", "", "The extents of further dimensions.", Option::repeated},
                    {"-o,--output", "A", "A file, or @name.", Option::required},
                    {"--seed", "S", "Values depend on this and on their position alone. Default: 0."}} +
                layout_options() + Session::options(),
            {"gen spd 4096 -o @K", "gen random 1000 20 --seed 7 -o B.npy", "gen ones 1000 -o b.npy"},
            generate}}};
}

}  // namespace tileyard
