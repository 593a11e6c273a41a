// Householder QR over tiles, with a reduction tree in each tile column.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Q, as the reflectors that made R. It is square and unitary, with as many rows as `v`.
struct Reflectors {
  Array v;       // R on and above the diagonal, and the reflectors below
  Array t;       // a tile for each tile of `v`: the block factors of its own elimination
  Array t_tree;  // a tile row for each group: the block factors of the merges
};

// `a` has a working layout (see operands.h) and any shape, and becomes `v`.
Reflectors qr_in_place(Flow& flow, const Array& a);

// A new copy of `b`, promoted, whose rows lie with those of the reflectors. Rows that `b` lacks are zero.
Array operand_for(Flow& flow, const Reflectors& q, const Array& b);

// C = Q C or Qᴴ C, for a C from operand_for.
void multiply_by_q(Flow& flow, const Reflectors& q, bool adjoint, const Array& c);

// New arrays: the first min(m, n) columns of Q, and as many rows of R, which is `upper`.
Array economic_q(Flow& flow, const Reflectors& q);
Array economic_r(Flow& flow, const Reflectors& q);

// From the result of qr. `purpose` is the routine's name.
Reflectors reflectors_of(const Record& record, std::string_view purpose);

}  // namespace tileyard
