// A member's puts, gets and atomic operations on other hosts.
#pragma once

#include "agent/team/post.h"
#include "core/plan/recycler.h"

namespace tileyard {

// Small pieces go as requests, many to a packet, which costs one message each way and works on a provider
// that has no atomics. Large ones go by RMA. It belongs to the member's thread.
class OneSided {
 public:
  static constexpr Index kLargestRequest = Index{32} << 10;

  // Any number of pieces with one completion, which goes to `queue` when the last has ended.
  struct Operation {
    ty_completion* done;
    std::vector<ty_completion*>* queue;
    Index pending;
  };

  explicit OneSided(TeamPost& post) : post_(post), peers_(post.ground().size) {}

  // Add the pieces between these two.
  Operation& begin(ty_completion* done, std::vector<ty_completion*>& queue);
  void end(Operation& operation) { count_down(operation); }
  // `payload` is copied, and `into`, unless null, gets the request's bytes.
  void request(Operation& operation, int to, const Request& request, std::span<const std::byte> payload,
               void* into);
  // Gives whether `here` is private memory, or nothing if the fabric will not register it.
  std::optional<bool> transfer(Operation& operation, bool put, int to, std::span<std::byte> here,
                               const ty_pointer& there);

  // Keeps a member that waits from sleeping through transfers, of which it would know nothing. Where the
  // provider needs the target's processor, it serves them sooner than its agent's progress thread.
  void keep_awake(int to);

  // Requests are gathered while earlier ones to that member are under way, until this.
  void flush() {
    if (!gathering_.empty()) flush_gathered();
  }
  bool crowded(int to) const { return peers_[to].batches >= kBatchesPerPeer || transfers_ >= kMaxTransfers; }
  bool busy() const { return operations_under_way_ > 0; }
  Index transfers() const { return transfers_; }
  Index private_transfers() const { return private_transfers_; }
  Index private_transfers_begun() const { return private_transfers_begun_; }

  void answered(const Packet& packet);
  void landed(void* token);
  // With no transfer left: queues the completions of all that is unanswered.
  void abandon();

 private:
  static constexpr int kBatchesPerPeer = 8;
  static constexpr Index kMaxTransfers = 1024;

  struct Awaited {
    Operation* operation;
    void* into;
    std::size_t bytes;
  };
  struct Batch {
    int to = -1;  // if it is spare
    std::vector<Awaited> awaited;
    std::size_t answer_bytes = 0;
  };
  struct Peer {
    std::vector<std::byte> outbox;
    std::optional<std::size_t> open;  // the batch in the outbox
    int batches = 0;                  // sent, and not answered
    bool listed = false;
    Nanoseconds woken_at = 0;
  };
  struct Transfer {
    Operation* operation;
    std::optional<Registration> own;  // of private memory
  };

  void count_down(Operation& operation);
  void flush_gathered();
  void flush(int to);

  TeamPost& post_;
  std::vector<Peer> peers_;
  std::vector<int> gathering_;
  std::vector<Batch> batches_;
  std::vector<std::size_t> spare_batches_;
  Recycler<Operation> operations_;
  Recycler<Transfer> transfer_records_;
  Index operations_under_way_ = 0;
  Index transfers_ = 0;
  Index private_transfers_ = 0;
  Index private_transfers_begun_ = 0;
};

}  // namespace tileyard
