#include "agent/jobs/workflow_host.h"

#include "agent/host/private_kernel.h"
#include "core/formats/output/permissions.h"
#include "core/layout/rectangle.h"
#include "core/workflow/messages.h"

namespace tileyard {

Functions functions_of(const Registry& registry) {
  Functions functions;
  for (const auto& [name, kernel] : registry.kernels()) functions.add(name, kernel.signature);
  for (const auto& [name, routine] : registry.routines()) functions.add(name, routine.signature);
  return functions;
}

WorkflowHost::WorkflowHost(const WorkflowSetting& setting, internal::Submission submission,
                           Executor* executor)
    : submission_(std::move(submission)),
      program_(Program::compile(submission_.workflow(), setting.functions, submission_.streamed())),
      inputs_(setting.roots, {{submission_.files().begin(), submission_.files().end()},
                              concat(setting.cluster, "-", submission_.job()),
                              setting.cores,
                              submission_.accepted(),
                              submission_.restarted()}),
      files_(setting.roots, inputs_,
             concat(setting.cluster, "-", submission_.job(), executor == nullptr ? "-survey" : ""),
             setting.epoch) {
  const auto& parameters = submission_.workflow().params();
  if (const auto mask = parameters.find(kUmaskParameter); mask != parameters.end())
    files_.follow_umask(mask->second);
  if (executor == nullptr) return;
  writing_place_.emplace(executor->questions(), submission_.job(), executor->self(), executor->agents());
  const auto keep = [&](const internal::StoredArray& array) {
    input_tiles_[StorageId{array.storage()}] = executor->kept().find(StorageId{array.storage()});
  };
  for (const auto& [use, value] : submission_.inputs()) {
    if (value.has_array()) keep(value.array());
    for (const auto& [field, array] : value.arrays()) keep(array);
  }
}

TileSets WorkflowHost::input_tiles() const {
  TileSets sets;
  for (const auto& [id, tiles] : input_tiles_) {
    if (tiles != nullptr) sets.push_back(tiles);
  }
  return sets;
}

void WorkflowHost::run(FlowHost& host) noexcept {
  host_ = &host;
  flow_ = Flow(&host);
  host.origin = this;
  host.regrid = submission_.restarted();
  host.cache_bytes = submission_.cache_bytes();
  host.find_file = std::bind_front(&InputFiles::find, &inputs_);
  host.check_files = [this] { inputs_.check(*host_); };
  if (const auto* error = std::get_if<WorkflowError>(&program_)) {
    line = error->line;
    host.fail(Reason::invalid_input, 0, error->message);
  } else {
    (*std::get_if<0>(&program_))->run(*this);
  }
  ended_ = true;
}

Value WorkflowHost::use(const std::string& use, const std::string& label, bool writable) {
  const auto found = submission_.inputs().find(use);
  if (found == submission_.inputs().end())
    throw invalid_input("there is no array @", use, " without a cluster that keeps it");
  const internal::StoredValue& stored = found->second;
  if (stored.has_array()) return borrow(stored.array(), label, writable);

  // A protobuf map has another order in each process.
  Record record = flow_.record(stored.record_kind());
  for (const auto& [field, array] : std::map(stored.arrays().begin(), stored.arrays().end())) {
    record.set(field, borrow(array, concat(label, ".", field), writable));
  }
  for (const auto& [field, scalar] : std::map(stored.scalars().begin(), stored.scalars().end()))
    record.set(field, value_from(scalar));
  return record;
}

// The first reference stays here, so the array is dropped only when the flow ends.
Value WorkflowHost::borrow(const internal::StoredArray& stored, const std::string& label, bool writable) {
  const StorageId id{stored.storage()};
  auto known = borrowed_.find(id);
  if (known == borrowed_.end()) {
    const absl::StatusOr<Layout> layout = layout_from(stored.layout(), host_->agents());
    if (!layout.ok()) throw invalid_input(label, ": ", layout.status().message());
    const std::shared_ptr<TileSet>& tiles = input_tiles_[id];
    if (!tiles && !flow_.surveying())
      throw Error(Reason::failed, concat("agent ", index_of(host_->self()), " has no tiles of ", label));
    known = borrowed_.emplace(id, &host_->borrow(*layout, label, tiles)).first;
    known->second->writable = writable;
  } else if (writable || known->second->writable) {
    throw invalid_input(label, " and ", known->second->name,
                        " use the same kept array, which the workflow writes: use it once, and copy it");
  }
  return Value::share(host_, {TY_ARRAY, {.array = known->second}});
}

// No snapshot falls among the reads, so none holds a tile that has not been checked.
Array WorkflowHost::load(const std::string& path, const ArraySpec& spec) {
  host_->unbroken = true;
  Array array = files_.load(*host_, path, spec);
  inputs_.check(*host_,
                array.structure() == Structure::full && array.distribution() != Distribution::replicated);
  host_->unbroken = false;
  return array;
}

void WorkflowHost::save(const Array& array, const std::string& path) {
  if (submission_.replay_base() != 0) return;
  if (!flow_.surveying() && !host_->skipping() && host_->self() == AgentId{0}) inputs_.keep_if_read(path);
  files_.save(*host_, array, path, writing_place_);
}

// If a file cannot be written, the daemon can still keep what was computed.
void WorkflowHost::save_outputs(const std::vector<FileOutput>& outputs) {
  if (outputs.empty()) return;
  for (const FileOutput& file : outputs) {
    if (flow_.surveying() || std::ranges::count(outputs_, file.key, &Output::key) > 0) continue;
    output(file.key, file.array);
    outputs_.back().only_to_file = true;
  }
  results_hash_ = host_->hash();
  flow_.fence();
  computed_ = !host_->skipping();
  for (const FileOutput& file : outputs) {
    line = file.line;
    save(file.array, file.path);
  }
}

Array WorkflowHost::constant(const ArraySpec& spec, std::span<const std::byte> elements) {
  Array array = flow_.create(spec);
  if (std::ssize(elements) != array.rows() * array.cols() * size_of(array.type())) {
    throw invalid_input(array.name(), " has ", elements.size(),
                        " bytes of data, which does not fit its shape and type");
  }
  static const PrivateKernel<std::byte, void> kernel("constant", [](const std::byte& first, Tile<void> tile) {
    const Strides strides{tile.array().cols, 1};
    copy_elements(tile.type(), tile.rows(), tile.cols(),
                  &first + strides.offset(tile.first_row(), tile.first_col()) * size_of(tile.type()), strides,
                  static_cast<std::byte*>(tile.data()), {1, tile.rows()});
  });
  if (!elements.empty()) kernel.call_on_each_tile(*host_, array, elements.front());
  return array;
}

void WorkflowHost::output(const std::string& key, const Value& value) {
  Output output{key};
  if (value.is_record()) output.record_kind = value.record().kind();
  for (auto& [field, part] :
       value.is_record() ? value.record().fields() : std::vector{std::pair(std::string(), value)}) {
    if (part.is_array()) {
      FlowArray& array = FlowArray::of(part.raw().as.array);
      if (value.is_array() && array.layout().packed())
        throw invalid_input(key,
                            " is only the packed tiles of a compressed matrix: put out the whole record");
      putting_out(key, value.is_array(), array);
      output.arrays.emplace_back(field, &array);
    } else {
      output.scalars.emplace_back(field, part);
    }
  }
  outputs_.push_back(std::move(output));
}

bool WorkflowHost::breathe() {
  const bool more = host_->breathe();
  detail::check(host_->stopped() ? 1 : 0);
  return more;
}

void WorkflowHost::steer(const internal::Steer& steer) {
  held_ = false;
  if (steer.iteration() <= iterations_) return;
  for (const auto& [name, value] : steer.params()) steers_[steer.iteration()][name] = value;
}

const std::map<std::string, std::string>* WorkflowHost::enter_iteration() {
  if (held_ && iterations_ >= mark_.iterations) host_->await([&] { return !held_; });
  detail::check(host_->stopped() ? 1 : 0);
  if (++iterations_; steers_.empty() || steers_.begin()->first != iterations_) return nullptr;
  steering_ = std::move(steers_.extract(steers_.begin()).mapped());
  return &steering_;
}

const v1::TaskBatch* WorkflowHost::next_batch() {
  if (!submission_.streamed()) return nullptr;
  if (flow_.surveying()) {
    inexact();
    return nullptr;
  }
  host_->set_streaming(true);
  if (std::exchange(batch_in_hand_, false)) {
    const bool last = batches_.front().last();
    // A resumed job needs the last batch again, to learn that the stream has ended.
    if (!last) {
      ++mark_.batches;
      mark_.steps_before_batch = host_->steps();
      mark_.tasks_before_batch += batches_.front().batch().tasks_size();
    }
    batches_.pop_front();
    batch_taken();
    if (last) {
      host_->set_streaming(false);
      return nullptr;
    }
  } else if (mark_.batches > 0) {
    host_->jump_to(mark_.steps_before_batch);
    line = -static_cast<std::int32_t>(std::min<Index>(mark_.tasks_before_batch, INT32_MAX));
  }
  host_->await_at_step([&] { return !batches_.empty(); });
  detail::check(host_->stopped() ? 1 : 0);
  batch_in_hand_ = true;
  return &batches_.front().batch();
}

}  // namespace tileyard
