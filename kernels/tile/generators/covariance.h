// What `pairwise` computes between two points.
#pragma once

namespace tileyard {

enum class Covariance { distance, squared_exponential, matern };
constexpr const char* choices(Covariance) { return "distance|squared_exponential|matern"; }

enum class Metric { euclidean, great_circle };
constexpr const char* choices(Metric) { return "euclidean|great_circle"; }

}  // namespace tileyard
