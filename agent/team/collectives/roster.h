// Who is in a team, and the trees over its members.
#pragma once

#include <unordered_map>
#include <vector>

namespace tileyard::collectives {

// One member's place in a tree that is flat within a host, and binomial between hosts.
struct Tree {
  struct Child {
    int rank;
    int first, end;  // the ranks below it, itself included
  };

  int parent = -1;
  // Nearest first. In an ordered tree, each child's ranks adjoin those of this member and the earlier
  // children.
  std::vector<Child> children;
  int first = 0, end = 0;
};

// Ranks are the team's own. One thread at a time.
class Roster {
 public:
  // By rank: each member's rank among all agents, and a number that is equal for those that share memory.
  Roster(std::vector<int> agents, const std::vector<int>& hosts, int rank);

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(agents_.size()); }
  const std::vector<int>& agents() const { return agents_; }
  bool one_host() const { return hosts_.size() == 1; }
  // The member `distance` places further round the team, where |distance| <= size.
  int after(int distance) const {
    const int rank = rank_ + distance;
    return rank < 0 ? rank + size() : rank >= size() ? rank - size() : rank;
  }

  // Enters each host once. The ranks in `first` and `end` mean nothing.
  const Tree& host_tree(int root);
  // Keeps the order of the ranks, so it treats each run of neighbours on a host as a host.
  const Tree& ordered_tree(int root);
  // The first member of each such run.
  const std::vector<int>& leaders() const { return leaders_; }
  // The tree of this member's run alone, under its leader.
  const Tree& run_tree() const { return run_tree_; }

 private:
  using Groups = std::vector<std::vector<int>>;
  Tree tree_of(const Groups& groups, int root) const;

  std::vector<int> agents_;
  int rank_;
  Groups hosts_, runs_;
  std::vector<int> leaders_;
  Tree run_tree_;
  std::unordered_map<int, Tree> host_trees_, ordered_trees_;
};

}  // namespace tileyard::collectives
