#include "agent/checkpoint/job_snapshots.h"

#include <filesystem>

#include "agent/checkpoint/tile_file.h"

namespace tileyard {
namespace {

// So a snapshot's files take at most this many times the size of its tiles.
constexpr Index kMostWaste = 2;

// A created tile means nothing before its first write.
bool has_contents(const PlannedArray& array, Index i, Index j) {
  return array.borrowed || array.own(i, j).writes > 0;
}

Error mismatch(const std::string& what) {
  return {kStaleSnapshot, concat("the job no longer fits its snapshot at ", what)};
}

}  // namespace

bool in_snapshot(const PlannedArray& array) { return !array.borrowed || array.changed; }

struct SnapshotWriter::Snapshot {
  struct File {
    std::string path;
    Index bytes;
  };
  struct Tile {
    std::uint64_t version;
    TilePlace place;
  };

  std::vector<File> files;  // numbered as in TilePlace
  absl::flat_hash_map<std::pair<ArrayId, std::uint32_t>, Tile> tiles;
};

// A snapshot on its way to disk. It belongs to the thread that writes it.
struct SnapshotWriter::Draft {
  template <class Visit>
  void for_each_tile(const PlannedArray& array, const Visit& visit) const {
    array.for_each_own([&](Index i, Index j) {
      const std::uint32_t tile = array.tile_at(i, j);
      if (!saves(array.layout(), self, i, j) || !has_contents(array, i, j)) return;
      const auto old = base->tiles.find({array.id(), tile});
      const bool same = old != base->tiles.end() && old->second.version == array.own(i, j).writes;
      visit(i, j, same ? &old->second.place : nullptr);
    });
  }

  // For each file of the base, its number in the new snapshot, or 0 if it is given up.
  std::vector<std::uint32_t> choose_files() {
    std::vector<Index> needed(base->files.size());
    for (const PlannedArray* array : arrays) {
      for_each_tile(*array, [&](Index, Index, const TilePlace* old) {
        if (old != nullptr) needed[old->file] += old->length;
      });
    }
    std::vector<std::uint32_t> numbers(needed.size());
    for (std::size_t file = 0; file < needed.size(); ++file) {
      if (needed[file] * kMostWaste < base->files[file].bytes) continue;
      numbers[file] = static_cast<std::uint32_t>(snapshot->files.size());
      snapshot->files.push_back(base->files[file]);
      index.add_earlier_files(std::filesystem::path(base->files[file].path).filename().string());
    }
    return numbers;
  }

  void copy_tiles(const JobFlow& flow) {
    TileFileWriter& file = writer.emplace(prefix, self);
    snapshot->files.push_back({file.path(), 0});
    const std::vector<std::uint32_t> numbers = choose_files();
    for (const PlannedArray* array : arrays) {
      tile_file::IndexedArray& indexed =
          add_array(index, static_cast<std::uint64_t>(array->id()), array->layout());
      for_each_tile(*array, [&](Index i, Index j, const TilePlace* old) {
        const std::uint32_t tile = array->tile_at(i, j);
        if (flow.told_to_stop()) throw Error(kDiskFailed, kStopped);
        const TilePlace place = old != nullptr && numbers[old->file] != 0
                                    ? TilePlace{numbers[old->file], old->offset, old->checksum, old->length}
                                    : file.add(*array->tiles(), i, j);
        const std::uint64_t version = array->own(i, j).writes;
        add_tile(indexed, tile, version, place);
        snapshot->tiles[{array->id(), tile}] = {version, place};
      });
    }
  }

  SavedFiles finish() {
    SavedFiles saved;
    if (!writer) return saved;
    writer->finish(index);
    saved.written_bytes = snapshot->files.front().bytes = writer->bytes();
    for (const Snapshot::File& file : snapshot->files) {
      saved.paths.push_back(file.path);
      saved.bytes += file.bytes;
    }
    return saved;
  }

  template <class Work>
  void attempt(const Work& work) {
    try {
      if (error.empty()) work();
    } catch (const std::exception& failure) {
      error = failure.what();
      writer.reset();
    }
  }

  AgentId self{};
  std::string prefix;
  std::vector<const PlannedArray*> arrays;
  std::shared_ptr<const Snapshot> base;
  std::shared_ptr<Snapshot> snapshot = std::make_shared<Snapshot>();
  tile_file::TileIndex index;
  std::optional<TileFileWriter> writer;
  std::string error;
};

void SnapshotWriter::write(JobFlow& flow, const Request& request, const WorkflowMark& mark, Done done) {
  const auto draft = std::make_shared<Draft>();
  draft->self = flow.self();
  draft->prefix = request.prefix;
  std::erase_if(known_, [&](const auto& entry) { return entry.first != request.base; });
  draft->base = known_.empty() ? std::make_shared<Snapshot>() : known_.begin()->second;
  known_[request.id] = draft->snapshot;
  for (const auto& [id, array] : flow.live_arrays()) {
    if (in_snapshot(*array)) draft->arrays.push_back(array);
  }

  draft->index.set_agent(index_of(flow.self()));
  draft->index.set_agents(flow.agents());
  tile_file::FlowRecord& record = *draft->index.mutable_flow();
  record.set_serial(++serial_);
  record.set_steps(flow.steps());
  record.set_digest(flow.digest());
  if (flow.self() == AgentId{0}) record.set_reads(flow.reads().bytes());
  record.set_iterations(mark.iterations);
  record.set_batches(mark.batches);
  record.set_steps_before_batch(mark.steps_before_batch);
  record.set_tasks_before_batch(mark.tasks_before_batch);
  record.set_tasks(flow.finished().tasks);
  record.set_flops(flow.finished().flops);

  flow.run_aside([&] { draft->attempt([&] { draft->copy_tiles(flow); }); },
                 [draft, done = std::move(done)] {
                   SavedFiles saved;
                   draft->attempt([&] { saved = draft->finish(); });
                   done(saved, draft->error);
                 });
}

SnapshotReader::SnapshotReader(SharedReads& reads, std::int64_t use, const std::vector<std::string>& paths)
    : reads_(reads),
      use_(use),
      paths_(paths),
      record_(read_flow_record(paths)),
      mark_{record_.iterations(), record_.batches(), record_.steps_before_batch(),
            record_.tasks_before_batch()} {}

void SnapshotReader::resume(JobFlow& flow) const {
  if (!record_.has_digest()) {
    flow.fail(kStaleSnapshot, 0, "its snapshot is from a release that did not record the calls before it");
    return;
  }
  const auto restore_tiles = [this, &flow] {
    try {
      restore(flow);
    } catch (const Error& error) {
      throw Error(error.reason() == kDataLost ? kDamagedSnapshot : error.reason(), error.what());
    }
  };
  flow.reads().restore(record_.reads());
  flow.stops().resume_at({record_.steps(), record_.digest(), restore_tiles});
}

// Skipped calls have counted the writes of this agent's tiles, which must be those of the snapshot. Batches
// that were passed over have not, so a stream takes the snapshot's word.
void SnapshotReader::restore(JobFlow& flow) const {
  std::optional<TileFileSet> files;
  flow.run_aside([&] { files.emplace(reads_, use_, paths_); });
  if (files->parts().front().index.flow().serial() != record_.serial())
    throw Error(kDataLost,
                concat("the checkpoint file ", paths_.front(), " is not of one set with the others"));
  for (const TileFileSet::Part& part : files->parts()) {
    if (flow.self() != AgentId{0}) break;
    flow.finished().tasks += part.index.flow().tasks();
    flow.finished().flops += part.index.flow().flops();
  }

  const bool counted = mark_.batches == 0;
  // Only the driver may touch the arrays' state, since peers that are done already send notices.
  int found = 0;
  for (const auto& [id, array] : flow.live_arrays()) {
    Index missing = 0;
    array->for_each_own([&](Index i, Index j) { missing += has_contents(*array, i, j) ? 1 : 0; });
    const std::optional<Index> saved = files->read(
        static_cast<std::uint64_t>(id), *array->tiles(), [&](Index i, Index j, std::uint64_t version) {
          --missing;
          if (std::exchange(array->own(i, j).writes, version) != version && counted)
            throw mismatch(array->name);
          return false;
        });
    if (saved ? counted && missing != 0 : in_snapshot(*array)) throw mismatch(array->name);
    array->changed |= saved.has_value();
    array->written |= saved && array->borrowed;
    found += saved ? 1 : 0;
  }
  if (found != files->parts().front().index.arrays_size()) throw mismatch("its arrays");

  flow.run_aside([&] {
    for (const auto& [id, array] : flow.live_arrays()) {
      files->read(static_cast<std::uint64_t>(id), *array->tiles(),
                  [&](Index, Index, std::uint64_t) { return !flow.told_to_stop(); });
    }
  });
}

}  // namespace tileyard
