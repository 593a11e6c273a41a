#include "core/workflow/sources.h"

namespace tileyard::workflow {
namespace {

class SourceOpener {
 public:
  SourceOpener(const Code& code, WorkflowRuntime& runtime, Variables& variables, Evaluator& evaluator)
      : code_(code), runtime_(runtime), flow_(runtime.flow()), variables_(variables), evaluator_(evaluator) {}

  void open(const Source& source) {
    runtime_.line = source.line;
    ArraySpec spec = source.spec;
    spec.tile_height = size(source.tile, "tile", 0);
    spec.tile_width = size(source.tile_width, "tile_width", 0);
    spec.structure = source.structure.value_or(Structure::full);
    spec.distribution = source.distribution.value_or(Distribution::block_cyclic);
    switch (source.kind) {
      case Source::Kind::fill:
        variables_.set(source.slot, generate(source, spec));
        break;
      case Source::Kind::file:
        variables_.set(source.slot, converted(source, runtime_.load(source.text, spec)));
        break;
      case Source::Kind::data:
        variables_.set(source.slot, converted(source, constant(source, spec)));
        break;
      case Source::Kind::use:
        use(source, spec);
    }
    evaluator_.settle();
    if (source.unused) variables_.take(source.slot);
  }

 private:
  Index integer(const std::optional<Expression>& expression, const char* key, Index fallback) {
    Index value = fallback;
    if (expression && !evaluator_.integer(*expression, value, key)) {
      throw invalid_input(key, " cannot depend on a computed value: pass it as a parameter");
    }
    return value;
  }

  Index size(const std::optional<Expression>& expression, const char* key, Index fallback) {
    const Index value = integer(expression, key, fallback);
    if (value < 0) throw invalid_input(key, " cannot be negative, but it is ", value);
    return value;
  }

  Array generate(const Source& source, ArraySpec spec) {
    spec.rows = spec.extents[0] = size(source.rows, "rows", 0);
    spec.cols = 1;
    for (std::size_t axis = 1; axis <= source.cols.size(); ++axis) {
      spec.extents[axis] = size(source.cols[axis - 1], "cols", 1);
      if (__builtin_mul_overflow(spec.cols, spec.extents[axis], &spec.cols))
        throw invalid_input("the shape of ", spec.name, " is too large");
    }
    spec.type = source.type.value_or(ElementType::float64);
    const Index seed = integer(source.seed, "seed", 0);
    Array array = flow_.create(spec);
    // A parameter may name the fill, so one that draws no random numbers can still have a seed beside it.
    const bool seeded = source.text == "random" || source.text == "normal" || source.text == "spd";
    flow_.invoke("builtin.fill", {array, source.text, seeded ? seed : 0});
    return array;
  }

  // Complex data passes through `redistribute` to become Hermitian, which refuses a complex symmetric matrix.
  Array constant(const Source& source, const ArraySpec& spec) {
    const auto elements = std::as_bytes(std::span(source.text));
    if (spec.structure != Structure::symmetric || !is_complex(spec.type))
      return runtime_.constant(spec, elements);
    ArraySpec whole = spec;
    whole.structure = Structure::full;
    return laid_out(source, spec, runtime_.constant(whole, elements));
  }

  Array converted(const Source& source, const Array& array) {
    if (!source.type || *source.type == array.type()) return array;
    return labelled(source,
                    flow_.invoke("builtin.convert", {array, name_of(*source.type), {"exact", true}}).array());
  }

  Array labelled(const Source& source, Array array) {
    flow_.relabel(array, array.structure(), array.info().dimensions, source.spec.name.c_str());
    return array;
  }

  // A named grid always makes a copy, since the array may have another grid when the job is run again.
  Array laid_out(const Source& source, const ArraySpec& spec, const Array& array) {
    const auto keeps = [](Index wanted, Index present) { return wanted == 0 || wanted == present; };
    if (keeps(spec.tile_height, array.tile_height()) &&
        keeps(spec.tile_width > 0 ? spec.tile_width : spec.tile_height, array.tile_width()) &&
        spec.grid_rows == 0 && spec.grid_cols == 0 &&
        source.structure.value_or(array.structure()) == array.structure() &&
        source.distribution.value_or(array.distribution()) == array.distribution()) {
      return array;
    }
    std::vector<Argument> arguments = {array,
                                       {"tile", spec.tile_height},
                                       {"tile_width", spec.tile_width},
                                       {"grid_rows", spec.grid_rows},
                                       {"grid_cols", spec.grid_cols}};
    if (source.structure) arguments.emplace_back("structure", name_of(*source.structure));
    if (source.distribution) arguments.emplace_back("distribution", name_of(*source.distribution));
    return labelled(source, flow_.invoke("builtin.redistribute", arguments).array());
  }

  void use(const Source& source, const ArraySpec& spec) {
    Value value = runtime_.use(source.text, spec.name, code_.written.contains(source.text));
    if (!source.consume) variables_.note_kept(source.text, value);
    const bool in_place = !source.has_layout() && !source.type;
    if (value.is_record() && (source.type || source.structure)) {
      throw invalid_input(spec.name, " is a record, whose type and structure cannot change: leave them out, ",
                          "or use one of its fields");
    }
    if (!in_place && value.is_array()) value = laid_out(source, spec, converted(source, value.array()));
    // A temporary that nothing writes may as well be the kept array itself.
    if (!in_place && source.written)
      value = evaluator_.unshared(value, [&](const ty_array* array) { return variables_.held(array); });
    variables_.set(source.slot, std::move(value));
    if (in_place) variables_.use_of(source.slot) = source.text;
  }

  const Code& code_;
  WorkflowRuntime& runtime_;
  Flow& flow_;
  Variables& variables_;
  Evaluator& evaluator_;
};

}  // namespace

void open_sources(const Code& code, WorkflowRuntime& runtime, Variables& variables, Evaluator& evaluator) {
  SourceOpener opener(code, runtime, variables, evaluator);
  for (const Source& source : code.sources) opener.open(source);
}

}  // namespace tileyard::workflow
