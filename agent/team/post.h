// Where the packets for one job's member arrive, and where that member sleeps.
#pragma once

#include "agent/team/global_memory.h"

namespace tileyard {

// One for each job. Any thread may call, except where a method says "member".
class TeamPost {
 public:
  struct Mail {
    std::vector<Packet> packets;
    std::vector<void*> landed;  // the tokens of transfers that have ended
  };

  explicit TeamPost(TeamGround ground) : ground_(std::move(ground)), memory_(ground_) {}

  const TeamGround& ground() const { return ground_; }
  GlobalMemory& memory() { return memory_; }
  // The job that a packet is for, or 0.
  static std::uint64_t run_of(std::span<const std::byte> packet);
  // Serves requests at once, and keeps the rest for the member.
  void deliver(int from, std::span<const std::byte> packet);
  void land(void* token);
  // As ty_team_host::watch. `stop` comes after the job's flag is set.
  void watch(std::uint64_t* word);
  void stop();

  // Member. Steps count from 1.
  void begin_step() { ++step_; }
  std::uint64_t step() const { return step_; }
  void send(int to, PacketHead::Kind kind, std::uint64_t number, std::span<const std::byte> payload);
  // The same for a packet whose head is at the start of `first`.
  void send(int to, PacketHead head, std::span<std::byte> first, std::span<const std::byte> rest);
  bool has_mail() const { return has_mail_.load(std::memory_order_acquire); }
  // Member. Swaps the mail for an empty one.
  void take(Mail& mail);
  // Member. Gives up the worker until there is mail, the deadline passes or, if `until_stopped`, the job
  // stops.
  void sleep(Nanoseconds deadline, bool until_stopped);
  // Fails the job if that many bytes of messages, which the member has not looked at, are too many.
  bool check_waiting(std::size_t bytes) const;

  // For the daemon, which finds a member that waits for another that will never begin.
  std::atomic<Index> greetings_sent{0};
  std::atomic<Index> greetings_received{0};
  std::atomic<Index> fabric_bytes{0};

 private:
  void serve(int from, const PacketHead& head, std::span<const std::byte> requests);
  template <class Change>
  void add(const Change& change);

  const TeamGround ground_;
  GlobalMemory memory_;
  std::atomic<std::uint64_t> step_{0};
  Parking::Signal signal_;

  SpinLock lock_;
  Mail mail_;
  std::size_t mail_bytes_ = 0;
  bool asleep_ = false;
  std::uint64_t* watched_ = nullptr;
  std::atomic<bool> has_mail_{false};
};

}  // namespace tileyard
