#include "agent/team/census.h"

namespace tileyard {
namespace {

constexpr int kMaxStatesShown = 6;

}  // namespace

void Census::answer(std::uint64_t activity, const std::string& waiting_for) {
  asked_ = false;
  send(0, Kind::answer, {{activity, channels_.sent(), channels_.taken()}, waiting_for});
}

void Census::send(int to, Kind kind, const Answer& answer) {
  const std::array<ty_bytes, 3> parts{{{&kind, sizeof kind},
                                       {&answer.counts, sizeof answer.counts},
                                       {answer.waiting_for.data(), std::ssize(answer.waiting_for)}}};
  channels_.send(to, Lane::census, parts, false, [] {});
}

void Census::receive(const Letter& letter) {
  std::span<const std::byte> bytes = letter.bytes;
  const std::optional<Kind> kind = take_from<Kind>(bytes);
  const std::optional<Counts> counts = take_from<Counts>(bytes);
  asked_ |= kind == Kind::question;
  ended_ |= kind == Kind::end;
  if (kind != Kind::answer || !counts) return;
  wave_.resize(ground_.size);
  wave_[letter.from] = {*counts, {reinterpret_cast<const char*>(bytes.data()), bytes.size()}};
  if (++answers_ == ground_.size) conclude();
}

void Census::conclude() {
  answers_ = 0;
  std::uint64_t in_flight = 0;
  for (const Answer& answer : wave_) in_flight += answer.counts.sent - answer.counts.taken;
  const bool still = in_flight == 0 && wave_ == last_wave_;
  last_wave_ = wave_;
  if (!still || std::ranges::all_of(wave_, &std::string::empty, &Answer::waiting_for)) {
    for (int to = ground_.size - 1; to >= 0; --to) send(to, still ? Kind::end : Kind::question, {});
    return;
  }

  // The first member in each state stands for all in it.
  std::string states;
  for (int rank = 0, shown = 0; rank < ground_.size && shown < kMaxStatesShown; ++rank) {
    const std::string& state = wave_[rank].waiting_for;
    if (std::ranges::find(wave_, state, &Answer::waiting_for) != wave_.begin() + rank) continue;
    const auto others = std::ranges::count(wave_, state, &Answer::waiting_for) - 1;
    states +=
        concat(shown++ > 0 ? "; " : "", "member ", rank, others > 0 ? concat(" (and ", others, " more)") : "",
               state.empty() ? " has returned" : " waits for ", state);
  }
  ground_.fail(Reason::invalid_input, concat("the team is deadlocked: ", states,
                                             ": every member must do its part before it returns"));
}

}  // namespace tileyard
