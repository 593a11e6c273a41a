#include "daemon/jobs/replies.h"

#include "core/byte_count.h"
#include "core/workflow/messages.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"
#include "daemon/memory/storage.h"

namespace tileyard {

absl::Status Replies::check_size(const v1::Workflow& workflow,
                                 const std::vector<std::pair<std::string, v1::Layout>>& layouts) {
  double total = 0;
  for (const auto& [key, layout] : layouts) {
    const auto output = workflow.outputs().find(key);
    if (output == workflow.outputs().end() || !output->second.reply()) continue;
    auto bytes = static_cast<double>(size_of(static_cast<ElementType>(layout.type())));
    for (const std::int64_t extent : layout.shape()) bytes *= static_cast<double>(extent);
    total += bytes;
  }
  if (total <= kMaxReplyBytes) return absl::OkStatus();
  return failure(v1::Error::LIMIT_EXCEEDED, "the outputs with `reply` take ", format_bytes(total),
                 ", and a reply holds at most ", format_bytes(kMaxReplyBytes),
                 ": keep them and download them");
}

Replies::Replies(AgentLinks& links, const v1::Workflow& workflow, const Outputs& outputs, const Wake& wake) {
  for (const auto& [key, contents] : outputs) {
    if (!workflow.outputs().at(key).reply()) continue;
    for (const auto& [field, array] : arrays_of(contents->value)) {
      const std::string name = field.empty() ? key : absl::StrCat(key, ".", field);
      if (results_.contains(name)) continue;  // a field that is also listed by itself
      v1::InlineArray& result = results_[name];
      *result.mutable_shape() = array->layout().shape();
      result.set_type(array->layout().type());
      const Layout layout =
          layout_from(array->layout(), links.agents()).value();  // StorageTable has checked it
      downloads_.emplace_back(
          name, Download(links, contents, array->storage(), layout,
                         Download::blocks_of(layout, {0, 0, layout.rows(), layout.cols()}, false), wake));
    }
  }
}

absl::StatusOr<bool> Replies::collect() {
  for (; !downloads_.empty(); downloads_.pop_front()) {
    auto& [name, download] = downloads_.front();
    while (!download.done()) {
      const auto block = download.take();
      if (!block) return false;
      if (!block->ok()) return block->status();
      results_[name].mutable_data()->append((*block)->data());
    }
  }
  return true;
}

}  // namespace tileyard
