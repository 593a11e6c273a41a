#include "agent/survey/graph_writer.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <array>
#include <map>

namespace tileyard {
namespace {

constexpr std::array kColours = {"#a6cee3", "#fdbf6f", "#b2df8a", "#fb9a99", "#cab2d6",
                                 "#ffff99", "#8dd3c7", "#fccde5", "#d9b38c", "#bebada"};

std::string quoted(std::string_view text) {
  return "\"" + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", " "}, {"&", "&amp;"}}) +
         "\"";
}

}  // namespace

bool GraphWriter::add(std::string_view label, const Call& call, AgentId place) {
  if (tasks_ == kMaxTasks) return false;
  const Index task = tasks_++;
  const bool everywhere = place == kEveryAgent;
  absl::StrAppend(&body_, "  t", task, " [label=", quoted(label), ", fillcolor=\"",
                  everywhere ? "#eeeeee" : kColours[index_of(place) % kColours.size()], "\", tooltip=\"",
                  everywhere ? "every agent" : absl::StrCat("agent ", index_of(place)), "\"];\n");

  std::map<Index, bool> carries_data;  // by earlier task
  for (const Operand& operand : call.operands) {
    operand.for_each_tile([&](Index i, Index j) {
      TileHistory& history = tiles_[{operand.array->id(), i, j}];
      if (history.writer >= 0) carries_data[history.writer] = true;
      if (!operand.written) return history.readers.push_back(task);
      for (const Index reader : history.readers) carries_data.emplace(reader, false);
      history = {task, {}};
    });
  }
  for (const auto& [from, data] : carries_data)
    absl::StrAppend(&body_, "  t", from, " -> t", task, data ? ";\n" : " [style=dashed];\n");
  return true;
}

std::string GraphWriter::dot() const {
  return "digraph tasks {\n  node [shape=box, style=\"rounded,filled\"];\n" + body_ + "}\n";
}

}  // namespace tileyard
