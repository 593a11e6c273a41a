// A hash table that is spread over the members. Each operation is a remote call to the key's owner.
//
//   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/hash_table/hash_table.cc -o hash_table.so
#include <tileyard/team/objects.h>
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>

#include <unordered_map>

using namespace tileyard;

class CountTable {
 public:
  explicit CountTable(Member& member) : member_(member), part_(member) {}

  Future<> add(Index key) {
    return rpc(member_, owner(key), [](Part& part, Index k) { ++part[k]; }, part_, key);
  }
  Future<Index> count(Index key) {
    return rpc(
        member_, owner(key), [](Part& part, Index k) { return part.contains(k) ? part[k] : 0; }, part_, key);
  }
  Index size() { return allreduce(member_, Index{std::ssize(*part_)}, std::plus<>{}); }

 private:
  using Part = std::unordered_map<Index, Index>;
  int owner(Index key) const { return static_cast<int>((key * 0x9e3779b97f4a7c15U >> 32) % member_.size()); }

  Member& member_;
  DistObject<Part> part_;
};

// Gives the number of different keys.
Index count_keys(Member& member, const GlobalArray<const Index>& keys, const GlobalArray<Index>& queries) {
  CountTable table(member);
  Promise<> added(member);
  for (const Tile<const Index>& tile : keys.own_tiles())
    for (const Index key : tile) added.add(table.add(key));
  added.finalize().wait();
  barrier(member);

  Promise<> answered(member);
  for (const Tile<Index>& tile : queries.own_tiles())
    for (Index& query : tile) answered.add(table.count(query).then([&query](Index count) { query = count; }));
  answered.finalize().wait();
  return table.size();
}
TILEYARD_TEAM_PROGRAM(count_keys, .parameters = "Keys, Queries",
                      .summary = "Replaces each query by the number of times that it is among the keys.");
