#include "agent/team/collectives/roster.h"

#include <algorithm>

namespace tileyard::collectives {

Roster::Roster(std::vector<int> agents, const std::vector<int>& hosts, int rank)
    : agents_(std::move(agents)), rank_(rank) {
  std::unordered_map<int, int> groups;
  int own_run = 0;
  for (int member = 0; member < size(); ++member) {
    const auto [group, is_new] = groups.emplace(hosts[member], static_cast<int>(hosts_.size()));
    if (is_new) hosts_.emplace_back();
    hosts_[group->second].push_back(member);
    if (member == 0 || hosts[member] != hosts[member - 1]) {
      runs_.emplace_back();
      leaders_.push_back(member);
    }
    runs_.back().push_back(member);
    if (member == rank_) own_run = static_cast<int>(runs_.size()) - 1;
  }
  run_tree_ = tree_of({runs_[own_run]}, leaders_[own_run]);
}

const Tree& Roster::host_tree(int root) {
  const auto [tree, is_new] = host_trees_.try_emplace(root);
  if (is_new) tree->second = tree_of(hosts_, root);
  return tree->second;
}

const Tree& Roster::ordered_tree(int root) {
  const auto [tree, is_new] = ordered_trees_.try_emplace(root);
  if (is_new) tree->second = tree_of(runs_, root);
  return tree->second;
}

// The head of a range of groups keeps the half that it is in, and hands the other half to that half's first.
Tree Roster::tree_of(const Groups& groups, int root) const {
  const auto group_of = [&](int member) {
    const auto has_it = [&](const auto& group) { return std::ranges::binary_search(group, member); };
    return static_cast<int>(std::ranges::find_if(groups, has_it) - groups.begin());
  };
  const int own = group_of(rank_);
  const int roots = group_of(root);
  const auto leader = [&](int group) { return group == roots ? root : groups[group].front(); };
  if (rank_ != leader(own)) return {leader(own), {}, rank_, rank_ + 1};

  Tree tree{-1, {}, groups.front().front(), groups.back().back() + 1};
  std::vector<Tree::Child> distant;
  for (int low = 0, high = static_cast<int>(groups.size()), head = roots; high - low > 1;) {
    const int middle = (low + high + 1) / 2;
    const int first = head < middle ? middle : low;
    const int end = head < middle ? high : middle;
    const Tree::Child other{leader(first), groups[first].front(), groups[end - 1].back() + 1};
    if (head == own) distant.push_back(other);
    if (first <= own && own < end) {
      tree = {leader(head), {}, other.first, other.end};
      head = first;
    }
    (own < middle ? high : low) = middle;
  }
  const std::vector<int>& near = groups[own];
  for (auto member = near.rbegin(); member != near.rend(); ++member)
    if (*member < rank_) tree.children.push_back({*member, *member, *member + 1});
  for (const int member : near)
    if (member > rank_) tree.children.push_back({member, member, member + 1});
  tree.children.insert(tree.children.end(), distant.rbegin(), distant.rend());
  return tree;
}

}  // namespace tileyard::collectives
