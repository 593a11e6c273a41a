// What a dry run says of a compressed matrix, from sample tiles.
#pragma once

#include "kernels/routines/covariance/matrix.h"

namespace tileyard::compressed {

// In a survey, before the tiles are created. It does nothing unless the survey knows the points. `updated`
// tiles are those of a factor, or are divided by one.
void forecast(Flow& flow, const Matrix& a, double tile_error, bool updated);

}  // namespace tileyard::compressed
