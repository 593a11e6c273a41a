// Map-reduce over text files, with texts as keys.
//
//   Record lengths(Flow& flow, std::string_view files) {
//     return map_reduce_text<Index>(
//         flow, files, [](std::string_view line, Emitter<Index>& emit) { emit(std::to_string(line.size()),
//         1); },
//         [](Index a, Index b) { return a + b; });
//   }
//   TILEYARD_ROUTINE(lengths, .parameters = "files");
#pragma once

#include <tileyard/arrays/pair_list.h>
#include <tileyard/arrays/text_chunks.h>
#include <tileyard/subtasks.h>
#include <tileyard/team/heap.h>
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>
#include <tileyard/team/transfer.h>

#include <unordered_map>

namespace tileyard {

// Takes a map function's pairs, and reduces those with one key as they come. One thread owns it.
template <class V>
class Emitter {
 public:
  using Reduce = V (*)(V earlier, V later);

  explicit Emitter(Reduce reduce, std::pmr::memory_resource* memory = std::pmr::get_default_resource())
      : reduce_(reduce), memory_(kFirstBytes, memory), table_(&memory_) {}

  void operator()(std::string_view key, V value) {
    if (const auto found = table_.find(key); found != table_.end()) {
      found->second = reduce_(found->second, value);
      return;
    }
    char* const copy = static_cast<char*>(memory_.allocate(key.size() + 1, 1));
    table_.emplace(std::string_view(copy, key.copy(copy, key.size())), value);
  }

  // Calls visit(key, value) for each key.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [key, value] : table_) visit(key, value);
  }

 private:
  static constexpr std::size_t kFirstBytes = std::size_t{64} << 10;

  Reduce reduce_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::string_view, V> table_;
};

namespace detail {

template <class V>
PairList<V> pack(const Emitter<V>& table, GlobalHeap& heap) {
  return PairList<V>::of([&](const auto& visit) { table.for_each(visit); }, &heap);
}

// A key's hash picks the member that reduces it. In each round, members map neighbouring runs of chunks, so
// the chunks' values reach it in the order of the text however many members there are.
template <class V, class Map>
PairList<V> reduce_chunks(Member& member, GlobalHeap& heap, const TextChunks& chunks, const Map& map,
                          V (*reduce)(V, V)) {
  constexpr Index kMostAtOnce = 32;
  const Index each = std::clamp<Index>((chunks.size() + member.size() - 1) / member.size(), 1, kMostAtOnce);
  Emitter<V> totals(reduce, &heap);
  for (Index round = 0; round < chunks.size(); round += each * member.size()) {
    const Index first = round + member.rank() * each;
    std::vector<std::optional<PairList<V>>> mapped(std::clamp<Index>(chunks.size() - first, 0, each));
    parallel_for(member.task(), 0, std::ssize(mapped), [&](Index k) {
      if (member.task().stopping()) return;
      Emitter<V> emit(reduce, &heap);
      chunks.for_each_line(first + k, [&](std::string_view line) { map(line, emit); }, &heap);
      mapped[k] = pack(emit, heap);
    });
    const auto by_hash = [&](const auto& visit) {
      for (const std::optional<PairList<V>>& pairs : mapped) {
        if (!pairs) continue;
        pairs->for_each([&](std::string_view key, V value) {
          visit(std::hash<std::string_view>()(key) % member.size(), key, value);
        });
      }
    };
    PairMail<V> mail(member, by_hash, &heap);
    mapped.clear();
    mail.deliver().for_each([&](std::string_view key, V value) { totals(key, value); });
  }
  return pack(totals, heap);
}

template <class V>
std::pmr::vector<Index> places_in(const PairList<V>& pairs, GlobalHeap& heap) {
  std::pmr::vector<Index> places(&heap);
  places.reserve(pairs.count());
  pairs.for_each_place([&](Index place) { places.push_back(place); });
  return places;
}

// Collective: some keys of every member.
template <class V>
PairList<V> sample_of(Member& member, GlobalHeap& heap, const PairList<V>& pairs) {
  constexpr std::size_t kSamples = 64;
  const std::pmr::vector<Index> places = places_in(pairs, heap);
  const std::size_t samples = std::min(kSamples, places.size());
  const auto to_all = [&](const auto& visit) {
    for (int to = 0; to < member.size(); ++to) {
      for (std::size_t k = 0; k < samples; ++k)
        visit(to, pairs.key_at(places[k * places.size() / samples]), V{});
    }
  };
  return PairMail<V>(member, to_all, &heap).deliver();
}

// A sample sort: afterwards the keys rise within each member, and from one to the next.
template <class V>
PairList<V> sort_pairs(Member& member, GlobalHeap& heap, PairList<V> pairs) {
  const PairList<V> sample = sample_of(member, heap, pairs);
  std::vector<std::string_view> bounds;
  sample.for_each([&](std::string_view key, V /*unused*/) { bounds.push_back(key); });
  std::ranges::sort(bounds);
  const auto by_bounds = [&](const auto& visit) {
    pairs.for_each([&](std::string_view key, V value) {
      const std::size_t below = std::ranges::lower_bound(bounds, key) - bounds.begin();
      visit(below * member.size() / (bounds.size() + 1), key, value);
    });
  };
  PairMail<V> mail(member, by_bounds, &heap);
  pairs = PairList<V>(0, &heap);
  pairs = mail.deliver();
  std::pmr::vector<Index> places = places_in(pairs, heap);
  std::ranges::sort(places, {}, [&](Index place) { return pairs.key_at(place); });
  const auto in_order = [&](const auto& visit) {
    for (const Index place : places) visit(pairs.key_at(place), pairs.value_at(place));
  };
  return PairList<V>::of(in_order, &heap);
}

// Writes one member's elements of a vector, from `first` on. The member's thread owns it.
template <class T>
class VectorWriter {
 public:
  VectorWriter(Member& member, const Array& vector, Index first)
      : member_(member), global_(member, vector), next_(first) {}

  void add(T element) {
    constexpr Index kMostWaiting = Index{1} << 16;
    waiting_.push_back(element);
    if (std::ssize(waiting_) == kMostWaiting) flush();
  }

  void flush() {
    std::vector<PutPiece<T>> pieces;
    for (Index done = 0; done < std::ssize(waiting_); done += pieces.back().count) {
      const GlobalPtr<T> to = global_.element(next_ + done);
      pieces.push_back({&waiting_[done], to, std::min(to.size(), std::ssize(waiting_) - done)});
    }
    rput_irregular(member_, pieces).wait();
    next_ += std::ssize(waiting_);
    waiting_.clear();
  }

 private:
  Member& member_;
  const GlobalArray<T> global_;
  Index next_;
  std::vector<T> waiting_;
};

// Collective: the keys, and their bytes, of all members.
template <class V>
std::array<Index, 2> total_sizes(Member& member, const PairList<V>& pairs) {
  std::array<Index, 2> sizes{pairs.count(), pairs.key_bytes()};
  allreduce_in_place(member, sizes, std::plus<>{});
  return sizes;
}

// Collective: the members' pairs, in the order of their ranks, fill the three vectors.
template <class V>
void store_pairs(Member& member, const PairList<V>& pairs, const Array& bytes, const Array& ends,
                 const Array& values) {
  if (total_sizes(member, pairs) != std::array{ends.rows(), bytes.rows()})
    throw invalid_input("the map function gave other keys when it was given the same lines again");
  const Index first = exclusive_prefix_reduce(member, pairs.count(), std::plus<>{});
  Index end = exclusive_prefix_reduce(member, pairs.key_bytes(), std::plus<>{});
  VectorWriter<std::int32_t> own_bytes(member, bytes, end);
  VectorWriter<Index> own_ends(member, ends, first);
  VectorWriter<V> own_values(member, values, first);
  pairs.for_each([&](std::string_view key, V value) {
    for (const char byte : key) own_bytes.add(static_cast<unsigned char>(byte));
    own_ends.add(end += std::ssize(key));
    own_values.add(value);
  });
  own_bytes.flush();
  own_ends.flush();
  own_values.flush();
}

}  // namespace detail

// Calls map(line, emit) for each line of the files, on many threads at once, and joins the values of each key
// with `reduce`. That must be associative, and gets them in the order of the text. V is an element type.
//
// The result is a record of the kind "pairs", in the byte order of the keys. Key k is elements ends[k - 1] to
// ends[k] of `bytes`, and its value is values[k].
template <class V, class Map>
Record map_reduce_text(Flow& flow, std::string_view files, const Map& map,
                       typename Emitter<V>::Reduce reduce) {
  constexpr Index kMostKeptBytes = Index{32} << 20;
  const char* const purpose = "the keys and values of a map-reduce";
  const TextChunks chunks(flow, files);
  // Enough to start with. More keys take memory that no job has reserved.
  const Index memory = std::min<Index>(chunks.size(), 2) * 2 * TextChunks::kBytes;
  const auto find_pairs = [&](Member& member, GlobalHeap& heap) {
    return detail::sort_pairs(member, heap, detail::reduce_chunks<V>(member, heap, chunks, map, reduce));
  };
  // The arrays can be made only between two steps, where nothing lasts but the process's own heap. Pairs that
  // are too many for that are found again, as they are by a job that resumes there.
  std::optional<detail::PairList<V>> kept;
  const auto [key_count, byte_count] =
      run_team(flow, {.name = "map_reduce", .memory = memory}, [&](Member& member) {
        GlobalHeap heap(member, purpose);
        const detail::PairList<V> pairs = find_pairs(member, heap);
        if (allreduce(member, pairs.size_in_bytes(), Maximum{}) <= kMostKeptBytes) {
          kept = detail::PairList<V>::of([&](const auto& visit) { pairs.for_each(visit); },
                                         std::pmr::get_default_resource());
        }
        return detail::total_sizes(member, pairs);
      });

  const auto vector = [&](Index size, ElementType type) {
    return flow.create(
        {.rows = size, .cols = 1, .type = type, .tile_height = Index{1} << 16, .dimensions = 1});
  };
  const Array bytes = vector(byte_count, ElementType::int32);
  const Array ends = vector(key_count, ElementType::int64);
  const Array values = vector(key_count, type_of<V>);
  run_team(flow, {.name = "store_pairs", .writes = {bytes, ends, values}, .memory = memory},
           [&](Member& member) {
             GlobalHeap heap(member, purpose);
             const bool all_kept = allreduce(member, kept ? 0 : 1, std::plus<>{}) == 0;
             detail::store_pairs(member, all_kept ? *std::move(kept) : find_pairs(member, heap), bytes, ends,
                                 values);
           });
  Record result = flow.record("pairs");
  result.set("bytes", bytes).set("ends", ends).set("values", values);
  return result;
}

}  // namespace tileyard
