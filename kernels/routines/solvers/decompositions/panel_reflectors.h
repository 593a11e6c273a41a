// The product Q of all panels' reflectors on one side of a reduction to a band.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// The routine's flow owns it.
class PanelReflectors {
 public:
  // For a Q of this order, in the type and the tiles of `like`, with up to `count` reflectors.
  PanelReflectors(Flow& flow, const Array& like, Index order, Index count);

  // Those of a PanelQr whose panel began in row `first` and column `line`.
  void keep(const Array& v, Index first, Index line);
  // Z = Q Z. Z has the tile height of the reflectors.
  void multiply(const Array& z) const;

 private:
  Flow* flow_;
  Array v_;  // lower
};

}  // namespace tileyard
