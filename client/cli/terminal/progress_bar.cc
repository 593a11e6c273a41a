#include "client/cli/terminal/progress_bar.h"

#include <absl/strings/str_format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "client/cli/terminal/console.h"

namespace tileyard {
namespace {

constexpr std::chrono::milliseconds kInterval{50};
constexpr std::size_t kBarWidth = 24;

bool on_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(std::string title)
    : title_(std::move(title)),
      terminal_(on_terminal()),
      next_draw_(std::chrono::steady_clock::now() + kInterval) {}

ProgressBar::~ProgressBar() {
  if (drawn_) (void)std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(double done, double total, const std::string& detail) {
  const auto now = std::chrono::steady_clock::now();
  if (!terminal_ || now < next_draw_) return;
  next_draw_ = now + kInterval;
  std::string line = title_;
  if (total > 0) {
    const double fraction = std::clamp(done / total, 0.0, 1.0);
    const auto filled = static_cast<std::size_t>(fraction * kBarWidth);
    absl::StrAppendFormat(&line, " [%s%s] %3d%%", std::string(filled, '#'),
                          std::string(kBarWidth - filled, '.'), static_cast<int>(fraction * 100));
  }
  line += "  " + detail;
  absl::FPrintF(stderr, "\r%s\x1b[K", plain_text(line.substr(0, terminal_width() - 1)));
  drawn_ = true;
}

}  // namespace tileyard
