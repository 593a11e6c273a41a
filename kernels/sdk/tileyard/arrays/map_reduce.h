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

#include <tileyard/arrays/text_chunks.h>
#include <tileyard/subtasks.h>
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>
#include <tileyard/team/transfer.h>
#include <tileyard/team/vector_collectives.h>

#include <unordered_map>

namespace tileyard {

// Takes a map function's pairs, and reduces those with one key as they come. One thread owns it.
template <class V>
class Emitter {
 public:
  using Reduce = V (*)(V earlier, V later);
  using Pairs = std::vector<std::pair<std::string, V>>;

  explicit Emitter(Reduce reduce) : reduce_(reduce) {}

  void operator()(std::string_view key, V value) {
    if (const auto found = table_.find(key); found != table_.end())
      found->second = reduce_(found->second, value);
    else
      table_.emplace(key, value);
  }

  // Leaves it empty.
  Pairs take() {
    Pairs pairs;
    pairs.reserve(table_.size());
    while (!table_.empty()) {
      auto node = table_.extract(table_.begin());
      pairs.emplace_back(std::move(node.key()), node.mapped());
    }
    return pairs;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Reduce reduce_;
  std::unordered_map<std::string, V, Hash, std::equal_to<>> table_;
};

namespace detail {

// Pairs on their way to other members.
template <class V>
class PairMail {
 public:
  explicit PairMail(Member& member) : member_(member), bytes_(member.size()) {}

  void add(std::size_t to, std::string_view key, V value) {
    const Head head{key.size(), value};
    bytes_[to].append(reinterpret_cast<const char*>(&head), sizeof head).append(key);
  }

  // Collective. Calls visit(key, value) in the order of the senders, and of their calls of `add`.
  template <class Visit>
  void deliver(const Visit& visit) {
    std::vector<char> sent;
    std::vector<Index> counts;
    counts.reserve(bytes_.size());
    for (std::string& part : bytes_) {
      counts.push_back(std::ssize(part));
      sent.insert(sent.end(), part.begin(), part.end());
      part = std::string();
    }
    const std::vector<char> received = exchange_merge(member_, sent, {counts}).elements;
    Head head{};
    for (std::size_t at = 0; at < received.size(); at += sizeof head + head.size) {
      std::memcpy(static_cast<void*>(&head), &received[at], sizeof head);
      visit(std::string_view(received.data() + at + sizeof head, head.size), head.value);
    }
  }

 private:
  struct Head {
    std::size_t size;
    V value;
  };

  Member& member_;
  std::vector<std::string> bytes_;
};

// A key's hash picks the member that reduces it. In each round, members map neighbouring runs of chunks, so
// the chunks' values reach it in the order of the text however many members there are.
template <class V, class Map>
auto reduce_chunks(Member& member, const TextChunks& chunks, const Map& map, V (*reduce)(V, V)) {
  constexpr Index kMostAtOnce = 32;
  const Index each = std::clamp<Index>((chunks.size() + member.size() - 1) / member.size(), 1, kMostAtOnce);
  Emitter<V> totals(reduce);
  PairMail<V> mail(member);
  for (Index round = 0; round < chunks.size(); round += each * member.size()) {
    const Index first = round + member.rank() * each;
    std::vector<typename Emitter<V>::Pairs> mapped(std::clamp<Index>(chunks.size() - first, 0, each));
    parallel_for(member.task(), 0, std::ssize(mapped), [&](Index k) {
      if (member.task().stopping()) return;
      Emitter<V> emit(reduce);
      chunks.for_each_line(first + k, [&](std::string_view line) { map(line, emit); });
      mapped[k] = emit.take();
    });
    for (const auto& pairs : mapped) {
      for (const auto& [key, value] : pairs)
        mail.add(std::hash<std::string>()(key) % member.size(), key, value);
    }
    mail.deliver([&](std::string_view key, V value) { totals(key, value); });
  }
  return totals.take();
}

// A sample sort: afterwards the keys rise within each member, and from one to the next.
template <class V>
void sort_pairs(Member& member, typename Emitter<V>::Pairs& pairs) {
  constexpr std::size_t kSamples = 64;
  PairMail<V> mail(member);
  for (int to = 0; to < member.size(); ++to) {
    for (std::size_t k = 0; k < std::min(kSamples, pairs.size()); ++k)
      mail.add(to, pairs[k * pairs.size() / std::min(kSamples, pairs.size())].first, V{});
  }
  std::vector<std::string> sample;
  mail.deliver([&](std::string_view key, V /*unused*/) { sample.emplace_back(key); });
  std::ranges::sort(sample);
  for (const auto& [key, value] : pairs) {
    const std::size_t below = std::ranges::lower_bound(sample, key) - sample.begin();
    mail.add(below * member.size() / (sample.size() + 1), key, value);
  }
  pairs.clear();
  mail.deliver([&](std::string_view key, V value) { pairs.emplace_back(key, value); });
  std::ranges::sort(pairs, {}, &std::pair<std::string, V>::first);
}

// Collective: the members' elements, in the order of their ranks, fill the vector.
template <class T>
void fill_in_order(Member& member, const Array& vector, const std::vector<T>& elements) {
  const GlobalArray<T> global(member, vector);
  const Index first = exclusive_prefix_reduce(member, Index{std::ssize(elements)}, std::plus<>{});
  std::vector<PutPiece<T>> pieces;
  for (Index done = 0; done < std::ssize(elements); done += pieces.back().count) {
    const GlobalPtr<T> to = global.element(first + done);
    pieces.push_back({&elements[done], to, std::min(to.size(), std::ssize(elements) - done)});
  }
  rput_irregular(member, pieces).wait();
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
  const TextChunks chunks(flow, files);
  // The arrays can be made only between two steps. A job that resumes there has to find the pairs again.
  std::optional<typename Emitter<V>::Pairs> pairs;
  const auto find_pairs = [&](Member& member) {
    pairs = detail::reduce_chunks<V>(member, chunks, map, reduce);
    detail::sort_pairs<V>(member, *pairs);
  };
  const auto key_bytes = [&] {
    Index bytes = 0;
    for (const auto& pair : *pairs) bytes += std::ssize(pair.first);
    return bytes;
  };
  const auto [key_count, byte_count] = run_team(flow, {.name = "map_reduce"}, [&](Member& member) {
    find_pairs(member);
    std::array<Index, 2> sizes{std::ssize(*pairs), key_bytes()};
    allreduce_in_place(member, sizes, std::plus<>{});
    return sizes;
  });

  const auto vector = [&](Index size, ElementType type) {
    return flow.create(
        {.rows = size, .cols = 1, .type = type, .tile_height = Index{1} << 16, .dimensions = 1});
  };
  const Array bytes = vector(byte_count, ElementType::int32);
  const Array ends = vector(key_count, ElementType::int64);
  const Array values = vector(key_count, type_of<V>);
  run_team(flow, {.name = "store_pairs", .writes = {bytes, ends, values}}, [&](Member& member) {
    if (allreduce(member, pairs ? 0 : 1, std::plus<>{}) > 0) find_pairs(member);
    const Index before = exclusive_prefix_reduce(member, key_bytes(), std::plus<>{});
    std::vector<std::int32_t> own_bytes;
    std::vector<Index> own_ends;
    std::vector<V> own_values;
    for (const auto& [key, value] : *pairs) {
      for (const char byte : key) own_bytes.push_back(static_cast<unsigned char>(byte));
      own_ends.push_back(before + std::ssize(own_bytes));
      own_values.push_back(value);
    }
    detail::fill_in_order(member, bytes, own_bytes);
    detail::fill_in_order(member, ends, own_ends);
    detail::fill_in_order(member, values, own_values);
  });
  Record result = flow.record("pairs");
  result.set("bytes", bytes).set("ends", ends).set("values", values);
  return result;
}

}  // namespace tileyard
