// The pairs of a map-reduce, packed, and their way to other members.
#pragma once

#include <tileyard/team/vector_collectives.h>

#include <cstring>
#include <memory_resource>
#include <numeric>

namespace tileyard::detail {

// Pairs of a key and a value, one after another. One thread owns it.
template <class V>
class PairList {
 public:
  PairList(Index bytes, std::pmr::memory_resource* memory) : bytes_(bytes, memory) {}

  // Of the pairs for which source(visit) calls visit(key, value). It is called twice.
  template <class Source>
  static PairList of(const Source& source, std::pmr::memory_resource* memory) {
    Index bytes = 0;
    source([&](std::string_view key, V /*value*/) { bytes += room_for(key); });
    PairList list(bytes, memory);
    bytes = 0;
    source([&](std::string_view key, V value) { bytes = list.put(bytes, key, value); });
    return list;
  }

  static Index room_for(std::string_view key) { return Index{sizeof(Head)} + std::ssize(key); }

  // A place counts bytes. This returns the next.
  Index put(Index place, std::string_view key, V value) {
    const Head head{key.size(), value};
    std::memcpy(&bytes_[place], &head, sizeof head);
    std::ranges::copy(key, bytes_.data() + place + sizeof head);
    return place + room_for(key);
  }
  std::string_view key_at(Index place) const {
    return {bytes_.data() + place + sizeof(Head), head_at(place).size};
  }
  V value_at(Index place) const { return head_at(place).value; }

  template <class Visit>
  void for_each_place(const Visit& visit) const {
    for (Index place = 0; place < size_in_bytes(); place += room_for(key_at(place))) visit(place);
  }
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_place([&](Index place) { visit(key_at(place), value_at(place)); });
  }

  Index count() const {
    Index pairs = 0;
    for_each_place([&](Index /*place*/) { ++pairs; });
    return pairs;
  }
  Index key_bytes() const { return size_in_bytes() - count() * room_for({}); }
  Index size_in_bytes() const { return std::ssize(bytes_); }
  std::span<char> bytes() { return bytes_; }

 private:
  struct Head {
    std::size_t size;
    V value;
  };

  Head head_at(Index place) const {
    Head head{};
    std::memcpy(static_cast<void*>(&head), &bytes_[place], sizeof head);
    return head;
  }

  std::pmr::vector<char> bytes_;
};

// Pairs on their way to other members. The member's thread owns it.
template <class V>
class PairMail {
 public:
  // source(visit) calls visit(member, key, value) for each pair. It is called twice.
  template <class Source>
  PairMail(Member& member, const Source& source, std::pmr::memory_resource* memory)
      : member_(member), memory_(memory), counts_(member.size()), sent_(0, memory) {
    source([&](std::size_t to, std::string_view key, V /*value*/) {
      counts_[to] += PairList<V>::room_for(key);
    });
    sent_ = PairList<V>(std::reduce(counts_.begin(), counts_.end()), memory);
    std::vector<Index> next(counts_.size());
    std::exclusive_scan(counts_.begin(), counts_.end(), next.begin(), Index{0});
    source(
        [&](std::size_t to, std::string_view key, V value) { next[to] = sent_.put(next[to], key, value); });
  }

  // Collective, and once only. The pairs come in the order of their senders, and then of the source.
  PairList<V> deliver() {
    std::vector<Index> arriving(counts_.size());
    exchange(member_, counts_, arriving);
    PairList<V> received(std::reduce(arriving.begin(), arriving.end()), memory_);
    exchange_v(member_, sent_.bytes(), {counts_}, received.bytes(), {arriving});
    sent_ = PairList<V>(0, memory_);
    return received;
  }

 private:
  Member& member_;
  std::pmr::memory_resource* memory_;
  std::vector<Index> counts_;  // of bytes, for each member
  PairList<V> sent_;
};

}  // namespace tileyard::detail
