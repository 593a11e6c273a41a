// METIS draws from the C library's rand(), and so does gRPC, at any moment. With one state for the process,
// an ordering would depend on timing, and a job that is run again would not give the same factor. These stand
// in for the library's functions throughout the agent, with its numbers but a state for each thread.
#include <array>
#include <cstdint>
#include <cstdlib>

namespace {

class Generator {
 public:
  Generator() { initstate_r(1, table_.data(), table_.size(), &state_); }

  void seed(unsigned number) { srandom_r(number, &state_); }
  int next() {
    std::int32_t number = 0;
    random_r(&state_, &number);
    return number;
  }

 private:
  alignas(std::int32_t) std::array<char, 128> table_{};
  random_data state_{};
};

thread_local Generator generator;

}  // namespace

extern "C" [[gnu::visibility("default")]] int rand() noexcept { return generator.next(); }
extern "C" [[gnu::visibility("default")]] void srand(unsigned seed) noexcept { generator.seed(seed); }
