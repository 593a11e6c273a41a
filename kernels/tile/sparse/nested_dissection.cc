// METIS takes its random numbers and its memory through a few functions of its GKlib. The agent defines those
// names too, and the dynamic linker prefers the agent's. Outside a call of ours they hand on to the
// library's.
#include "kernels/tile/sparse/nested_dissection.h"

#include <dlfcn.h>
#include <metis.h>

#include <array>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

extern "C" void gk_sigthrow(int signal);

namespace tileyard::sparse {
namespace {

static_assert(std::is_same_v<idx_t, Vertex>);

// Smaller blocks are few, and stay on the heap, since METIS passes some of them to realloc by itself.
constexpr std::size_t kLeastCountedBytes = std::size_t{64} << 10;

// One ordering, for as long as its thread is in METIS. It has the numbers of rand(), but a state of its own,
// because gRPC and plugins draw from the process's at any moment.
class Call {
 public:
  explicit Call(Workspace& memory) : workspace(memory) {
    initstate_r(1, table_.data(), table_.size(), &state_);
    current = this;
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { current = nullptr; }

  void seed(unsigned number) { srandom_r(number, &state_); }
  std::uint32_t draw() {
    std::int32_t number = 0;
    random_r(&state_, &number);
    return number;
  }

  // Without room it jumps back to the start of METIS, which then returns METIS_ERROR_MEMORY.
  void* take(std::size_t bytes) {
    void* block = workspace.take(bytes);
    if (block == nullptr) gk_sigthrow(SIGABRT);
    return block;
  }

  static inline thread_local Call* current = nullptr;
  Workspace& workspace;

 private:
  alignas(std::int32_t) std::array<char, 128> table_{};
  random_data state_{};
};

std::size_t counted_size(const void* block) {
  return Call::current == nullptr ? 0 : Call::current->workspace.size_of_block(block);
}

template <class Function>
Function* library_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void gk_randinit(std::uint64_t seed) {
  static auto* const original = library_function<decltype(gk_randinit)>("gk_randinit");
  Call::current == nullptr ? original(seed) : Call::current->seed(static_cast<unsigned>(seed));
}

std::uint32_t gk_randint32() {
  static auto* const original = library_function<decltype(gk_randint32)>("gk_randint32");
  return Call::current == nullptr ? original() : Call::current->draw();
}

void* gk_malloc(std::size_t bytes, char* purpose) {
  static auto* const original = library_function<decltype(gk_malloc)>("gk_malloc");
  if (Call::current == nullptr || bytes < kLeastCountedBytes) return original(bytes, purpose);
  return Call::current->take(bytes);
}

void* gk_realloc(void* block, std::size_t bytes, char* purpose) {
  static auto* const original = library_function<decltype(gk_realloc)>("gk_realloc");
  const std::size_t size = counted_size(block);
  if (size == 0) return original(block, bytes, purpose);
  void* moved = std::memcpy(Call::current->take(bytes), block, std::min(size, bytes));
  Call::current->workspace.give_back(block);
  return moved;
}

// The list ends with a null pointer.
void gk_free(void** first, ...) {  // NOLINT(cert-dcl50-cpp): the signature is the library's
  static auto* const original = library_function<decltype(gk_free)>("gk_free");
  std::va_list others;
  va_start(others, first);
  for (void** block = first; block != nullptr; block = va_arg(others, void**)) {
    if (counted_size(*block) == 0)
      original(block, nullptr);
    else
      Call::current->workspace.give_back(std::exchange(*block, nullptr));
  }
  va_end(others);
}

}  // extern "C"
#pragma GCC visibility pop

// METIS replaces the handlers of two signals, and puts them back without their flags, so calls take turns.
Vertices nested_dissection(std::span<Vertex> starts, std::span<Vertex> ends, Workspace& workspace) {
  auto size = static_cast<Vertex>(starts.size() - 1);
  Vertices order(size, &workspace), places(size, &workspace);
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  Call call(workspace);
  struct sigaction on_abort{}, on_terminate{};
  sigaction(SIGABRT, nullptr, &on_abort);
  sigaction(SIGTERM, nullptr, &on_terminate);
  const int status =
      METIS_NodeND(&size, starts.data(), ends.data(), nullptr, nullptr, order.data(), places.data());
  sigaction(SIGABRT, &on_abort, nullptr);
  sigaction(SIGTERM, &on_terminate, nullptr);
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) throw Error(Reason::failed, concat("METIS failed with status ", status));
  return order;
}

}  // namespace tileyard::sparse
