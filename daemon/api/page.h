// One page of a list, bounded in items and in bytes.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>
#include <google/protobuf/message_lite.h>

#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"

namespace tileyard {

// A token holds the list's kind and the key of the next item, so items that come and go shift no other.
class Page {
 public:
  static absl::StatusOr<Page> open(std::string_view kind, int size, int default_size,
                                   const std::string& token) {
    if (size < 0) return bad_input("a page size cannot be ", size);
    Page page(kind, size == 0 ? default_size : std::min(size, kMaxItems));
    if (token.empty()) return page;
    if (!absl::WebSafeBase64Unescape(token, &page.start_) || !page.start_.starts_with(kind))
      return bad_token();
    page.start_.erase(0, kind.size());
    return page;
  }
  static absl::Status bad_token() { return bad_input("the page token is not one that this list gave out"); }

  // The key to start at; empty on the first page.
  const std::string& start() const { return start_; }
  // Counts `item` in, unless the page is full.
  bool takes(const google::protobuf::MessageLite& item) {
    bytes_ += item.ByteSizeLong();
    ++items_;
    return items_ == 1 || (items_ <= size_ && bytes_ <= kMaxReplyBytes);
  }
  std::string token_for(const absl::AlphaNum& key) const {
    return absl::WebSafeBase64Escape(absl::StrCat(kind_, key));
  }

 private:
  static constexpr int kMaxItems = 1000;

  Page(std::string_view kind, int size) : kind_(kind), size_(size) {}

  std::string_view kind_;
  int size_;
  std::string start_;
  int items_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace tileyard
