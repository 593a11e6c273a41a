// What a generated array holds.
#pragma once

namespace tileyard {

enum class Pattern { zeros, ones, identity, random, normal, spd };
constexpr const char* choices(Pattern) { return "zeros|ones|identity|random|normal|spd"; }

}  // namespace tileyard
