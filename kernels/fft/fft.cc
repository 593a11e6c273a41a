// Discrete Fourier transforms. A column of tiles holds whole lines along the first axis, and a row of tiles
// holds them along all the others. A task on such a range takes other agents' tiles and hands them back to
// the same places: the transposes of a distributed transform are that exchange in place.
#include <tileyard/arrays/ndarray.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace tileyard {
namespace {

constinit const Kernel fft_axes("fft_axes");
constinit const Kernel fft_twiddle("fft_twiddle");
constinit const Kernel fft_chirp("fft_chirp");
constinit const Kernel fft_filter("fft_filter");
constinit const Kernel fft_store_line("fft_store_line");

constexpr Index kLongestInOneTask = Index{1} << 17;
constexpr Index kSmallestFactor = 32;
constexpr Span kNone{0, 0};

enum class Norm { backward, ortho, forward };
constexpr const char* choices(Norm) { return "backward|ortho|forward"; }

struct Transform {
  bool inverse = false;
  double scale = 1;
};

// A tile of column j, so chosen that the agents that share the column's tiles take the columns in turn.
ty_tile_range home_of_column(const Array& a, Index j) {
  if (a.distribution() == Distribution::blocks) return a(j * a.tile_rows() / a.tile_cols(), j);
  return a(j / a.info().grid_cols % a.tile_rows(), j);
}

ty_tile_range home_of_row(const Array& a, Index i) { return a(i, i / a.info().grid_rows % a.tile_cols()); }

// Y becomes the transform of X along the axes first..last. They have one layout, and may be one array.
void transform_axes(Flow& flow, const Array& x, const Array& y, Index first, Index last, Transform how) {
  bool in_place = &x.info() == &y.info();
  const Span rows{0, y.tile_rows()};
  const Span cols{0, y.tile_cols()};
  for (Index i = 0; last > 0 && i < y.tile_rows(); ++i) {
    flow.call({.place = home_of_row(y, i)}, fft_axes, x(i, in_place ? kNone : cols), y(i, cols),
              std::max<Index>(first, 1), last, how.inverse, first == 0 ? 1 : how.scale);
  }
  in_place = in_place || last > 0;
  for (Index j = 0; first == 0 && j < y.tile_cols(); ++j) {
    flow.call({.place = home_of_column(y, j)}, fft_axes, x(in_place ? kNone : rows, j), y(rows, j), 0, 0,
              how.inverse, how.scale);
  }
}

// The divisor nearest below the square root.
Index smaller_factor(Index n) {
  auto factor = static_cast<Index>(std::sqrt(static_cast<double>(n)));
  while (n % factor != 0) --factor;
  return factor;
}

// Cooley and Tukey's step, with x as a p x q matrix:
//   X[k + p l] = sum_j w_q^(j l) w_n^(j k) sum_i w_p^(i k) x[i q + j].
Array transform_as_matrix(Flow& flow, Array x, Index tile, Transform how) {
  const Index n = x.rows();
  const Index p = smaller_factor(n);
  x = flow.invoke("reshape", {x, p, n / p}).array();
  transform_axes(flow, x, x, 0, 0, {how.inverse});
  for (Index j = 0; j < x.tile_cols(); ++j) {
    for (Index i = 0; i < x.tile_rows(); ++i) flow.call(fft_twiddle, x(i, j), how.inverse);
  }
  transform_axes(flow, x, x, 1, 1, how);
  x = flow.invoke("transpose", {x}).array();
  return flow.invoke("reshape", {x, n, {"tile", tile}}).array();
}

// Bluestein's algorithm, for a length with no good factors. As 2 j k = j^2 + k^2 - (k - j)^2, the transform
// is c (conj(c) * (c x)) with c_k = w^(k^2 / 2), and that convolution may be done at any length from 2 n - 1.
Array transform_by_convolution(Flow& flow, const Array& x, Transform how) {
  const Index n = x.rows();
  const Index tile = x.tile_height();
  const auto step = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(n)) / 4);
  ArraySpec padded = x.spec();
  padded.rows = (2 * n + step - 1) / step * step;  // at most 16 times a power of two
  const auto chirp = [&](const Array& from, const ArraySpec& spec, double scale) {
    Array to = flow.create(spec);
    for (Index i = 0; i < to.tile_rows(); ++i)
      flow.call(fft_chirp, from(i < from.tile_rows() ? Span{i, i + 1} : kNone, 0), to(i, 0), n, how.inverse,
                scale);
    return to;
  };
  Array filter = flow.create(padded);
  for (Index i = 0; i < filter.tile_rows(); ++i) flow.call(fft_filter, filter(i, 0), n, how.inverse);
  filter = transform_as_matrix(flow, std::move(filter), tile, {});
  Array signal = transform_as_matrix(flow, chirp(x, padded, 1), tile, {});
  signal = flow.invoke("multiply", {signal, filter}).array();
  filter = {};
  signal = transform_as_matrix(flow, std::move(signal), tile, {true, 1 / static_cast<double>(padded.rows)});
  return chirp(signal, x.spec(), how.scale);
}

Array transform_long_vector(Flow& flow, Array x, Transform how) {
  if (smaller_factor(x.rows()) < kSmallestFactor) return transform_by_convolution(flow, x, how);
  const Index tile = x.tile_height();
  return transform_as_matrix(flow, std::move(x), tile, how);
}

Array reshaped(Flow& flow, const Array& x, const std::vector<Index>& shape) {
  std::vector<Argument> arguments{x};
  arguments.insert(arguments.end(), shape.begin(), shape.end());
  return flow.invoke("reshape", arguments).array();
}

// A task's buffers lie outside the agent's budget, so lines that are too long for one go as vectors, one by
// one. As a matrix of (before, length) x (after), the array has them in its columns.
Array transform_long_lines(Flow& flow, Array x, Index axis, Transform how) {
  const std::vector<Index> shape = x.shape();
  const Index length = shape[axis];
  const Index after = std::reduce(shape.begin() + axis + 1, shape.end(), Index{1}, std::multiplies<>());
  x = reshaped(flow, x, {x.rows() * x.cols() / after, after});
  for (Index col = 0; col < after; ++col) {
    for (Index row = 0; row < x.rows(); row += length) {
      Array line = reshaped(flow, flow.invoke("slice", {x, row, length, col, 1}).array(), {length});
      line = transform_long_vector(flow, std::move(line), how);
      for (Index i = 0; i < line.tile_rows(); ++i) {
        const Index top = row + i * line.tile_height();
        const Span rows{top / x.tile_height(), (top + line.height(i) - 1) / x.tile_height() + 1};
        flow.call(fft_store_line, line(i, 0), x(rows, col / x.tile_width()), row, col);
      }
    }
  }
  return reshaped(flow, x, shape);
}

// The first axis that it transforms is a long one, so `x` itself is never written.
Array transform_with_long_axes(Flow& flow, Array x, Index first, Index last, Transform how) {
  const std::vector<Index> shape = x.shape();
  for (Index axis = first; axis <= last; ++axis) {
    if (shape[axis] <= kLongestInOneTask) continue;
    x = transform_long_lines(flow, std::move(x), axis, std::exchange(how, {how.inverse}));
  }
  for (Index axis = first; axis <= last; ++axis) {
    if (shape[axis] <= kLongestInOneTask) transform_axes(flow, x, x, axis, axis, how);
  }
  return x;
}

Array transform(Flow& flow, const Array& a, const Value& axis, Norm norm, bool overwrite, bool inverse) {
  const Index first = axis.empty() ? 0 : resolve_axis(a, axis.integer());
  const Index last = axis.empty() ? a.info().dimensions - 1 : first;
  const auto points = static_cast<double>(axis.empty() ? a.rows() * a.cols() : a.shape()[first]);
  const bool divides = norm == (inverse ? Norm::backward : Norm::forward);
  const Transform how{inverse, norm == Norm::ortho ? 1 / std::sqrt(points) : divides ? 1 / points : 1};

  const bool single = a.type() == ElementType::float32 || a.type() == ElementType::complex64;
  const ElementType type = single ? ElementType::complex64 : ElementType::complex128;
  Array x = a;
  if (x.structure() != Structure::full) x = flow.invoke("redistribute", {x, {"structure", "full"}}).array();
  if (x.type() != type) x = flow.invoke("convert", {x, name_of(type)}).array();
  const std::vector<Index> shape = x.shape();
  const Index longest = *std::max_element(shape.begin() + first, shape.begin() + last + 1);
  if (longest > kLongestInOneTask && x.rows() * x.cols() > 0) {
    return x.is_vector() ? transform_long_vector(flow, std::move(x), how)
                         : transform_with_long_axes(flow, std::move(x), first, last, how);
  }
  Array y = overwrite || &x.info() != &a.info() ? x : flow.create(x.spec());
  if (a.rows() * a.cols() > 0) transform_axes(flow, x, y, first, last, how);
  return y;
}

Array fft(Flow& flow, const NdArray& a, const Value& axis, Norm norm, bool overwrite) {
  return transform(flow, a, axis, norm, overwrite, false);
}

Array ifft(Flow& flow, const NdArray& a, const Value& axis, Norm norm, bool overwrite) {
  return transform(flow, a, axis, norm, overwrite, true);
}

TILEYARD_ROUTINE(fft, .parameters = "A, axis=none, norm=backward, overwrite=false",
                 .summary = "The discrete Fourier transform along every axis, or along one.");
TILEYARD_ROUTINE(ifft, .parameters = "A, axis=none, norm=backward, overwrite=false",
                 .summary = "The inverse discrete Fourier transform along every axis, or along one.");

}  // namespace
}  // namespace tileyard
