// What the planners of one job tell each other. Notices may arrive in any order.
#pragma once

#include <cstdint>

#include "core/plan/flow_array.h"

namespace tileyard {

// Where a peer finds a tile. The planner only carries it. The offers of a job that pages have no address, and
// the tile's length as the key.
struct RemoteAddress {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

struct Notice {
  enum class Kind : std::uint16_t {  // NOLINT(performance-enum-size): leaves no padding on the wire
    ready,                           // owner to reader: this version is complete, at this address
    release,                         // reader to owner: I need this version no more
    grant,                           // owner to writer: nobody needs this version any more, so overwrite it
    written,                         // writer to owner: the next version is in place

    arrive,   // up the tree of agents: all before the fence has finished here and below
    proceed,  // down the tree: and everywhere else
    value,    // along the tree, as a parcel: what a `read` has found

    crowded,  // as `ready`, but many read this version, so ask before fetching it
    ask,      // reader to owner: where do I fetch it?
    forward,  // owner to an earlier reader: agent `where.key` wants your copy
    relay,    // that reader to the asker: it is at this address
    direct,   // either of them to the asker: fetch it from the owner
    relayed,  // asker to that reader: I have it

    need,  // to the owner, in a job that pages: pin this version, to be overwritten if `where.key` is set
    here,  // the owner's answer: it is at this address
    done,  // to the owner: the transfer is over

    appetite,  // borrower to lender: you may lend me tasks until you have lent `where.key` in all
    loan,      // lender to borrower, as a parcel: run this task
    repaid,    // borrower to lender: its results are in place
    declined,  // borrower to lender: I cannot run it
    closed,    // lender to borrower: all my tasks have finished
  };

  bool is_about_a_pin() const { return kind >= Kind::need && kind <= Kind::done; }

  Kind kind = Kind::ready;
  std::uint8_t piece = 0, pieces = 0;  // of a parcel, whose bytes take the place of `array` and `where`
  std::uint32_t tile = 0;
  // For a tile, the position in the flow of the call that the reader or writer first needs it for. Both ends
  // know that, so nobody need count the versions of other agents' tiles.
  std::uint64_t mark = 0;
  ArrayId array{};
  RemoteAddress where;
  std::uint64_t run = 0;  // which job; for the transport to fill in
};

}  // namespace tileyard
