// How kernels and routines fail. Any exception fails the job; an Error also says why, and where.
#pragma once

#include <tileyard/abi.h>

#include <cstdint>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

namespace tileyard {

enum class Reason : std::int32_t {
  failed = TY_FAILED,
  invalid_input,
  not_positive_definite,
  singular,
  not_converged,
  out_of_memory
};

template <class... Parts>
[[gnu::cold]] std::string concat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

class Error : public std::runtime_error {
 public:
  // `index` is a 1-based place in the whole array, as LAPACK's `info` is, or 0.
  Error(Reason reason, const std::string& message, std::int64_t index = 0)
      : std::runtime_error(message), reason_(reason), index_(index) {}

  Reason reason() const { return reason_; }
  std::int64_t index() const { return index_; }

 private:
  Reason reason_;
  std::int64_t index_;
};

template <class... Parts>
[[gnu::cold]] Error invalid_input(const Parts&... parts) {
  return {Reason::invalid_input, concat(parts...)};
}

// Unwinds a kernel or a routine whose job has failed or was cancelled. Let it pass.
struct Stopped {};

namespace detail {

inline void check(int status) {
  if (status != 0) throw Stopped{};
}

// Call from a catch block: hands the exception to the host, since none may cross the C boundary.
template <class Context>
[[gnu::cold]] int pass_exception(Context* context,
                                 int (*fail)(Context*, std::int32_t, std::int64_t, const char*)) noexcept {
  try {
    throw;
  } catch (const Stopped&) {
    return 1;
  } catch (const Error& error) {
    return fail(context, static_cast<std::int32_t>(error.reason()), error.index(), error.what());
  } catch (const std::bad_alloc&) {
    return fail(context, TY_OUT_OF_MEMORY, 0, "the heap is exhausted");
  } catch (const std::exception& error) {
    return fail(context, TY_FAILED, 0, error.what());
  } catch (...) {
    return fail(context, TY_FAILED, 0, "an exception that is not a std::exception was thrown");
  }
}

}  // namespace detail
}  // namespace tileyard
