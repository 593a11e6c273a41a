#include "agent/pool/coroutine.h"

#include <cxxabi.h>
#include <sys/mman.h>

#include <boost/context/detail/fcontext.hpp>
#include <new>
#include <utility>

// Boost's own fibers tell the sanitizers of a switch only in a build that conda-forge does not ship.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define WITH_ASAN(statement) statement
#else
#define WITH_ASAN(statement)
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define WITH_TSAN(statement) statement
#else
#define WITH_TSAN(statement)
#endif

namespace tileyard {
namespace {

namespace context = boost::context::detail;
constexpr std::size_t kGuardBytes = std::size_t{64} << 10;

std::byte* map_stack() {
  void* stack = mmap(nullptr, Coroutine::kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) throw std::bad_alloc();
  mprotect(stack, kGuardBytes, PROT_NONE);
  return static_cast<std::byte*>(stack);
}

}  // namespace

struct CoroutineEntry {
  static void run(context::transfer_t transfer) {
    auto& self = *static_cast<Coroutine*>(transfer.data);
    self.arrive(transfer.fctx, nullptr);
    self.body_();
    self.done_ = true;
    self.yield();
  }
};

Coroutine::Coroutine(std::function<void()> body)
    : body_(std::move(body)),
      stack_(map_stack()),
      context_(context::make_fcontext(stack_ + kStackBytes, kStackBytes - kGuardBytes, CoroutineEntry::run)) {
  WITH_TSAN(tsan_fiber_ = __tsan_create_fiber(0));
}

Coroutine::~Coroutine() {
  WITH_TSAN(__tsan_destroy_fiber(tsan_fiber_));
  WITH_ASAN(__asan_unpoison_memory_region(stack_ + kGuardBytes, kStackBytes - kGuardBytes));
  munmap(stack_, kStackBytes);
}

void Coroutine::resume() {
  auto& thread_exceptions = *reinterpret_cast<Exceptions*>(abi::__cxa_get_globals());
  std::swap(thread_exceptions, exceptions_);
  void* const target = context_;
  [[maybe_unused]] void* fake_stack = nullptr;
  WITH_ASAN(__sanitizer_start_switch_fiber(&fake_stack, stack_, kStackBytes));
  WITH_TSAN(tsan_resumer_ = __tsan_get_current_fiber(); __tsan_switch_to_fiber(tsan_fiber_, 0));
  context_ = context::jump_fcontext(target, this).fctx;
  WITH_ASAN(__sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr));
  std::swap(thread_exceptions, exceptions_);
}

void Coroutine::yield() {
  void* const target = resumer_;
  void* fake_stack = nullptr;
  WITH_ASAN(
      __sanitizer_start_switch_fiber(done_ ? nullptr : &fake_stack, resumer_stack_, resumer_stack_bytes_));
  WITH_TSAN(__tsan_switch_to_fiber(tsan_resumer_, 0));
  void* const from = context::jump_fcontext(target, nullptr).fctx;
  arrive(from, fake_stack);
}

void Coroutine::arrive(void* from, [[maybe_unused]] void* fake_stack) {
  WITH_ASAN(__sanitizer_finish_switch_fiber(fake_stack, &resumer_stack_, &resumer_stack_bytes_));
  resumer_ = from;
}

}  // namespace tileyard
