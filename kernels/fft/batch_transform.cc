#include "kernels/fft/batch_transform.h"

#include <fftw3.h>

#include <cstdlib>
#include <map>
#include <mutex>

namespace tileyard {
namespace {

constexpr std::size_t kMostPlans = 64;
constexpr std::size_t kAlignment = 64;

template <class T>
struct Fftw;
template <>
struct Fftw<std::complex<float>> {
  using Plan = fftwf_plan;
  using Element = fftwf_complex;
  static constexpr auto plan = fftwf_plan_guru64_dft;
  static constexpr auto execute = fftwf_execute_dft;
  static constexpr auto destroy = fftwf_destroy_plan;
};
template <>
struct Fftw<std::complex<double>> {
  using Plan = fftw_plan;
  using Element = fftw_complex;
  static constexpr auto plan = fftw_plan_guru64_dft;
  static constexpr auto execute = fftw_execute_dft;
  static constexpr auto destroy = fftw_destroy_plan;
};

template <class T>
auto* for_fftw(T* data) {
  return reinterpret_cast<typename Fftw<T>::Element*>(data);
}

// FFTW can execute plans on many threads, but only one may make or destroy them. Dropping a plan from the
// cache takes the lock again.
std::recursive_mutex planner;

template <class T>
std::shared_ptr<void> plan_for(const BatchShape& shape, T* in, T* out) {
  // Never destroyed, since workers may still be running when the process exits.
  static auto& plans = *new std::map<BatchShape, std::shared_ptr<void>>;
  const std::scoped_lock lock(planner);
  if (const auto found = plans.find(shape); found != plans.end()) return found->second;
  const fftw_iodim64 line{shape.length, shape.in_step, 1};
  const fftw_iodim64 lines{shape.lines, shape.in_line, shape.out_line};
  const auto plan =
      Fftw<T>::plan(1, &line, 1, &lines, for_fftw(in), for_fftw(out),
                    shape.inverse ? FFTW_BACKWARD : FFTW_FORWARD, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
  if (plan == nullptr) throw Error(Reason::failed, concat("FFTW has no plan for ", shape.length, " points"));
  const auto destroy = [](void* made) {
    const std::scoped_lock held(planner);
    Fftw<T>::destroy(static_cast<typename Fftw<T>::Plan>(made));
  };
  if (plans.size() == kMostPlans) plans.clear();
  return plans[shape] = std::shared_ptr<void>(static_cast<void*>(plan), destroy);
}

template <class T>
T* allocate(Index count) {
  void* data = std::aligned_alloc(kAlignment, (count * sizeof(T) / kAlignment + 1) * kAlignment);
  if (data == nullptr) throw std::bad_alloc();
  return static_cast<T*>(data);
}

}  // namespace

template <class T>
BatchTransform<T>::BatchTransform(const BatchShape& shape)
    : shape_(shape),
      in_(allocate<T>((shape.length - 1) * shape.in_step + (shape.lines - 1) * shape.in_line + 1), std::free),
      out_(allocate<T>(shape.lines * shape.out_line), std::free),
      plan_(plan_for(shape, in(), out())) {}

template <class T>
void BatchTransform<T>::run() const {
  Fftw<T>::execute(static_cast<typename Fftw<T>::Plan>(plan_.get()), for_fftw(in()), for_fftw(out()));
}

template class BatchTransform<std::complex<float>>;
template class BatchTransform<std::complex<double>>;

}  // namespace tileyard
