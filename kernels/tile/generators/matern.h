// The Matérn correlation of any smoothness:  f(x) = 2^(1-nu) / Γ(nu) x^nu K_nu(x),  at x = sqrt(2 nu) r.
//
// A Bessel function for each element would cost more than the factorisation. But log f is analytic for
// Re x > 0, so on pieces of an eighth of an octave a polynomial of low degree gives it to rounding error.
#pragma once

#include <tileyard/types.h>

#include <span>

namespace tileyard::matern {

// The table covers 2^-kOctaves <= x < 2^kOctaves.
inline constexpr Index kOctaves = 32;
inline constexpr Index kPieces = 2 * kOctaves * 8;
inline constexpr Index kTerms = 10;
inline constexpr Index kTableSize = kPieces * kTerms;
// From here on, f is the squared exponential to rounding error.
inline constexpr double kInfiniteSmoothness = 1e15;

// These need no table.
constexpr bool has_closed_form(double nu) {
  return nu == 0.5 || nu == 1.5 || nu == 2.5 || nu >= kInfiniteSmoothness;
}

void make_table(double nu, std::span<double> table);

// Replaces each scaled distance r by log f.
void log_correlation(double nu, std::span<const double> table, std::span<double> r);

}  // namespace tileyard::matern
