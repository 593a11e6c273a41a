#include "kernels/tile/sparse/graph.h"

#include <metis.h>

#include <csignal>
#include <mutex>
#include <numeric>

namespace tileyard::sparse {
namespace {

static_assert(std::is_same_v<idx_t, Vertex>);

// METIS replaces the handlers of two signals, and puts them back without their flags, so calls take turns.
// thread_random.cc makes its results repeatable.
std::vector<Vertex> call_metis(std::vector<Vertex>& starts, std::span<Vertex> ends) {
  auto size = static_cast<Vertex>(starts.size() - 1);
  std::vector<Vertex> order(size), places(size);
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  struct sigaction on_abort{}, on_terminate{};
  sigaction(SIGABRT, nullptr, &on_abort);
  sigaction(SIGTERM, nullptr, &on_terminate);
  const int status =
      METIS_NodeND(&size, starts.data(), ends.data(), nullptr, nullptr, order.data(), places.data());
  sigaction(SIGABRT, &on_abort, nullptr);
  sigaction(SIGTERM, &on_terminate, nullptr);
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) throw Error(Reason::failed, concat("METIS failed with status ", status));
  return order;
}

}  // namespace

Graph::Graph(const Pattern& pattern, Index rows, std::span<Vertex> room) : starts_(rows + 1) {
  const auto for_each_edge = [&](const auto& visit) {
    for (Vertex i = 0; i < rows; ++i) {
      for (Index k = pattern.begin(i); k < pattern.end(i) && pattern.column(k) < i; ++k)
        visit(i, pattern.column(k));
    }
  };
  Index total = 0;
  for_each_edge([&](Vertex i, Vertex j) { ++starts_[i + 1], ++starts_[j + 1], total += 2; });
  if (total > std::ssize(room)) {
    throw invalid_input("the matrix has ", total / 2, " entries below its diagonal, but at most ",
                        room.size() / 2, " can be ordered");
  }
  ends_ = room.first(total);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), 0);
  for_each_edge([&](Vertex i, Vertex j) {
    ends_[starts_[i + 1]++] = j;
    ends_[starts_[j + 1]++] = i;
  });
}

// Vertices without edges cause no fill, and METIS is slow on many of them. They go first, and it sees the
// rest.
std::vector<Vertex> Graph::dissect() {
  std::vector<Vertex> order, connected, starts{0}, number(size());
  for (Vertex v = 0; v < size(); ++v) {
    if (neighbours(v).empty()) {
      order.push_back(v);
      continue;
    }
    number[v] = static_cast<Vertex>(connected.size());
    connected.push_back(v);
    starts.push_back(starts_[v + 1]);
  }
  if (connected.empty()) return order;
  for (Vertex& end : ends_) end = number[end];
  for (const Vertex v : call_metis(starts, ends_)) order.push_back(connected[v]);
  for (Vertex& end : ends_) end = connected[end];
  return order;
}

std::vector<Vertex> places_in(std::span<const Vertex> order) {
  std::vector<Vertex> places(order.size(), -1);
  for (Vertex place = 0; place < std::ssize(order); ++place) {
    const Vertex v = order[place];
    if (v < 0 || v >= std::ssize(order) || places[v] >= 0)
      throw invalid_input("the order is not a permutation");
    places[v] = place;
  }
  return places;
}

}  // namespace tileyard::sparse
