// Sample sort, with many more buckets than members so that each is sorted within the cache.
//
//   1. A sample gives the buckets. Counting the keys gives each bucket its stretch of the result, and each
//      member its share of that stretch.
//   2. In rounds of bounded size, a vector exchange takes the keys to those places.
//   3. The owners sort each bucket where it lies.
//
// A key goes to the owner of its place, so every member gets as many however they are spread. Beside the
// input and the result there are only the buffers of a round.
#include "kernels/routines/arrays/sample_sort.h"

#include <tileyard/subtasks.h>
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>
#include <tileyard/team/vector_collectives.h>

#include <numeric>

#include "kernels/routines/arrays/buckets.h"
#include "kernels/routines/arrays/own_part.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/tile/arrays/sort_bucket.h"
#include "kernels/tile/generators/random_bits.h"

namespace tileyard {
namespace {

constexpr Index kBucketKeys = Index{1} << 17;
constexpr Index kSamplesPerBucket = 32;
constexpr Index kStripeKeys = Index{1} << 14;  // of a round, for one subtask
constexpr Index kBlockKeys = 1024;             // at a time in the first-level cache
constexpr Index kBucketsAtOnce = 64;           // between two chances for other jobs

Index parts(Index total, Index each) { return (total + each - 1) / each; }

// What a member sends in a round. It may receive as much from every member.
Index round_keys(Index n, Index members) {
  const Index most_received = std::clamp(n / members / 16, Index{1} << 20, Index{1} << 24);
  return std::min(std::clamp(most_received / members, kStripeKeys, Index{1} << 18), parts(n, members));
}

// A stretch of the result.
struct Stretch {
  Index begin;
  Index end;

  Index size() const { return std::max<Index>(end - begin, 0); }
  Stretch within(Stretch other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
};

// One member's part. `staging` holds keys until they are sorted, and may be the result itself.
template <class Key>
class SampleSort {
 public:
  SampleSort(Member& member, const Array& x, const Array& staging, const Array& y)
      : member_(member),
        n_(x.rows()),
        round_(round_keys(n_, member.size())),
        input_(member, x),
        staging_(member, staging),
        result_(member, y),
        buckets_(choose_buckets()),
        ids_(round_),
        stripe_counts_(parts(round_, kStripeKeys) * buckets_.size()),
        member_starts_(starts_of(allgather(member, result_.size()))),
        own_(stretch_of_member(member.rank())) {}

  void run() {
    lay_out_buckets();
    const std::span<Key> sent = member_.view(member_.allocate<Key>(round_));
    const std::span<Key> received = member_.view(member_.allocate<Key>(round_ * member_.size()));
    const Index rounds = parts(allreduce(member_, input_.size(), Maximum{}), round_);
    for (Index round = 0; round < rounds; ++round) exchange_round(round * round_, sent, received);
    sort_buckets();
  }

 private:
  static std::vector<Index> starts_of(std::vector<Index> counts) {
    counts.push_back(0);
    std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), Index{0});
    return counts;
  }
  static Index holder(const std::vector<Index>& starts, Index place) {
    return std::ranges::upper_bound(starts, place) - starts.begin() - 1;
  }
  Stretch stretch_of_member(Index rank) const { return {member_starts_[rank], member_starts_[rank + 1]}; }
  Stretch stretch_of_bucket(Index bucket) const {
    return {bucket_starts_[bucket], bucket_starts_[bucket + 1]};
  }

  void read_input(Index begin, std::span<Key> keys) const {
    input_.for_each_piece(begin, std::ssize(keys), [&](void* data, Index index, Index done, Index count) {
      to_keys(input_.type(), data, index, keys.subspan(done, count));
    });
  }

  void read_staged(Stretch stretch, Key* keys) const {
    staging_.for_each_piece(stretch.begin - own_.begin, stretch.size(),
                            [&](void* data, Index, Index done, Index count) {
                              std::memcpy(keys + done, data, count * sizeof(Key));
                            });
  }

  void write_result(Stretch stretch, const Key* keys) const {
    result_.for_each_piece(stretch.begin - own_.begin, stretch.size(),
                           [&](void* data, Index, Index done, Index count) {
                             from_keys(input_.type(), std::span<const Key>(keys + done, count), data);
                           });
  }

  Buckets<Key> choose_buckets() const {
    const Index wanted = std::clamp<Index>(
        std::max(n_ / kBucketKeys, std::min<Index>(n_ / 64, 32 * member_.size())), 1, kMostBuckets);
    const double share = static_cast<double>(input_.size()) / static_cast<double>(n_);
    std::vector<Key> own(
        static_cast<std::size_t>(std::ceil(share * static_cast<double>(wanted * kSamplesPerBucket))));
    RandomBits bits(0, member_.rank(), 0);
    for (Key& key : own) read_input(static_cast<Index>(bits.next() % input_.size()), {&key, 1});
    std::vector<Key> sample = allgather_merge(member_, own).elements;
    sort_keys(std::span(sample));
    return {sample, wanted};
  }

  // In parallel, calls visit(keys, their ids, their stripe's counters) for the round that starts at `begin`.
  template <class Visit>
  void for_each_block(Index begin, const Visit& visit) {
    const Index size = std::clamp<Index>(input_.size() - begin, 0, round_);
    parallel_for(member_.task(), 0, parts(size, kStripeKeys), [&](Index stripe) {
      std::array<Key, kBlockKeys> block;
      for (Index k = stripe * kStripeKeys; k < std::min(size, (stripe + 1) * kStripeKeys); k += kBlockKeys) {
        const std::span<Key> keys(block.data(), std::min(kBlockKeys, size - k));
        read_input(begin + k, keys);
        visit(keys, &ids_[k], &stripe_counts_[stripe * buckets_.size()]);
      }
    });
  }

  // Adds to the counters.
  void classify_round(Index begin) {
    for_each_block(begin, [&](std::span<const Key> keys, BucketId* ids, Index* counts) {
      buckets_.classify(keys, ids, counts);
    });
  }

  void lay_out_buckets() {
    for (Index begin = 0; begin < input_.size(); begin += round_) {
      classify_round(begin);
      member_.progress();
    }
    std::vector<Index> counts(buckets_.size());
    for (std::size_t k = 0; k < stripe_counts_.size(); ++k) counts[k % counts.size()] += stripe_counts_[k];
    next_place_.resize(counts.size());
    exclusive_prefix_reduce(member_, counts, next_place_, std::plus<>{});
    allreduce_in_place(member_, counts, std::plus<>{});
    bucket_starts_ = starts_of(std::move(counts));
    for (Index bucket = 0; bucket < buckets_.size(); ++bucket) next_place_[bucket] += bucket_starts_[bucket];
  }

  // Turns a bucket's counters into offsets from `offset`, and returns how many keys they counted.
  Index reserve(Index bucket, Index offset) {
    Index total = 0;
    for (auto k = static_cast<std::size_t>(bucket); k < stripe_counts_.size(); k += buckets_.size())
      total += std::exchange(stripe_counts_[k], offset + total);
    return total;
  }

  // Keys in the order of their buckets are in the order of their places, and so of their receivers. Those of
  // a bucket with one key need not travel, and go last.
  void exchange_round(Index begin, std::span<Key> sent, std::span<Key> received) {
    std::ranges::fill(stripe_counts_, 0);
    classify_round(begin);
    std::vector<Stretch> places;
    std::vector<Index> place_counts(member_.size());
    std::vector<Index> key_counts(member_.size());
    Index offset = 0;
    for (Index bucket = 0; bucket < buckets_.size(); ++bucket) {
      if (buckets_.sole_key(bucket)) continue;
      Index& place = next_place_[bucket];
      const Stretch whole{place, place + reserve(bucket, offset)};
      for (offset += whole.size(); place < whole.end; place = places.back().end) {
        const Index rank = holder(member_starts_, place);
        key_counts[rank] += places.emplace_back(whole.within(stretch_of_member(rank))).size();
        ++place_counts[rank];
      }
    }
    for (Index bucket = 0; bucket < buckets_.size(); ++bucket) {
      if (buckets_.sole_key(bucket)) offset += reserve(bucket, offset);
    }
    for_each_block(begin, [to = sent.data()](std::span<const Key> keys, const BucketId* ids, Index* next) {
      for (const Key key : keys) {
        Key* const place = to + next[*ids++]++;
        *place = key;
        // There are too many streams for the processor to follow.
        __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(place) + 64), 1);
      }
    });

    places = exchange_merge(member_, places, {place_counts}).elements;
    std::vector<Index> counts(member_.size());
    exchange_merge(member_, sent.first(std::reduce(key_counts.begin(), key_counts.end())), {key_counts},
                   received, counts);
    stage(places, received.data());
  }

  void stage(const std::vector<Stretch>& places, const Key* keys) const {
    std::vector<Index> sizes(places.size());
    std::ranges::transform(places, sizes.begin(), &Stretch::size);
    const std::vector<Index> starts = starts_of(std::move(sizes));
    const auto copy = [&](Index k) {
      staging_.for_each_piece(places[k].begin - own_.begin, places[k].size(),
                              [&](void* data, Index, Index done, Index count) {
                                std::memcpy(data, keys + starts[k] + done, count * sizeof(Key));
                              });
    };
    parallel_for(member_.task(), 0, std::ssize(places), copy, 64);
  }

  // A bucket that lies with several members goes to each of them whole. Two members share at most one.
  Merged<Key> exchange_shared_buckets() const {
    std::vector<Key> keys;
    std::vector<Index> counts(member_.size());
    for (int rank = 0; rank < member_.size() && own_.size() > 0; ++rank) {
      const Index bucket = holder(bucket_starts_, rank < member_.rank() ? own_.begin : own_.end - 1);
      const Stretch whole = stretch_of_bucket(bucket);
      if (rank == member_.rank() || buckets_.sole_key(bucket) ||
          whole.within(stretch_of_member(rank)).size() == 0)
        continue;
      counts[rank] = whole.within(own_).size();
      keys.resize(keys.size() + counts[rank]);
      read_staged(whole.within(own_), keys.data() + keys.size() - counts[rank]);
    }
    return exchange_merge(member_, keys, {counts});
  }

  // `others` has what earlier members hold of this one's first bucket, and then later ones of its last.
  void sort_bucket(Index bucket, std::span<const Key> others) const {
    const Stretch whole = stretch_of_bucket(bucket);
    const Stretch part = whole.within(own_);
    if (part.size() == 0) return;
    if (const std::optional<Key> key = buckets_.sole_key(bucket)) {
      const std::vector<Key> copies(kBlockKeys, *key);
      for (Index place = part.begin; place < part.end; place += kBlockKeys)
        write_result(part.within({place, place + kBlockKeys}), copies.data());
      return;
    }
    const auto keys = std::make_unique_for_overwrite<Key[]>(whole.size());
    Key* const own = std::ranges::copy(others.first(part.begin - whole.begin), keys.get()).out;
    read_staged(part, own);
    std::ranges::copy(others.last(whole.end - part.end), own + part.size());
    sort_bucket_keys(std::span(keys.get(), whole.size()));
    write_result(part, own);
  }

  void sort_buckets() {
    const Merged<Key> others = exchange_shared_buckets();
    if (own_.size() == 0) return;
    const Index end = holder(bucket_starts_, own_.end - 1) + 1;
    for (Index first = holder(bucket_starts_, own_.begin); first < end; first += kBucketsAtOnce) {
      parallel_for(member_.task(), first, std::min(first + kBucketsAtOnce, end),
                   [&](Index bucket) { sort_bucket(bucket, others.elements); });
      member_.progress();
    }
  }

  Member& member_;
  const Index n_;
  const Index round_;
  const OwnPart input_, staging_, result_;
  const Buckets<Key> buckets_;
  std::vector<BucketId> ids_;         // of the round's keys
  std::vector<Index> stripe_counts_;  // a counter for each bucket in each stripe
  const std::vector<Index> member_starts_;
  const Stretch own_;
  std::vector<Index> bucket_starts_;
  std::vector<Index> next_place_;  // of this member's next key in each bucket
};

}  // namespace

Array sample_sort(Flow& flow, const Array& x, bool indices) {
  ArraySpec spec = x.spec();
  spec.distribution = Distribution::blocks;
  const Array input = x.distribution() == Distribution::replicated ? copy_as(flow, x, spec) : x;
  if (indices) spec.type = ElementType::int64;
  Array y = flow.create(spec);
  if (x.rows() == 0) return y;
  TeamStep step{.name = indices ? "argsort" : "sort", .reads = {input}, .writes = {y}};
  if (indices) {
    spec.type = ElementType::complex128;  // for its size
    step.writes.push_back(flow.create(spec));
  }
  const Index members = team_size(flow);
  step.memory = (members + 1) * round_keys(x.rows(), members) * size_of(spec.type) + 128;
  run_team(flow, step, [&](Member& member) {
    with_key_type(x.type(), indices,
                  [&]<class Key>() { SampleSort<Key>(member, input, step.writes.back(), y).run(); });
  });
  return y;
}

}  // namespace tileyard
