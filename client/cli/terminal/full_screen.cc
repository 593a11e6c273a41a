#include "client/cli/terminal/full_screen.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "client/cli/terminal/interruption.h"

namespace tileyard {
namespace {

// The alternate screen, the cursor, and the wrapping of long lines.
constexpr std::string_view kEnter = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeave = "\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr int kPollMilliseconds = 50;

void send(std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stdout);
  (void)std::fflush(stdout);
}

}  // namespace

bool FullScreen::available() {
  const char* kind = std::getenv("TERM");
  const pid_t foreground = tcgetpgrp(STDOUT_FILENO);
  return isatty(STDOUT_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb") &&
         (foreground <= 0 || foreground == getpgrp());
}

FullScreen::FullScreen() {
  if (termios mode{}; tcgetattr(STDIN_FILENO, &mode) == 0) {
    keyboard_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VTIME] = 0;
    // Ctrl-Z and Ctrl-backslash would hand the terminal back in this state.
    mode.c_cc[VSUSP] = mode.c_cc[VQUIT] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  }
  send(kEnter);
}

FullScreen::~FullScreen() {
  send(kLeave);
  if (keyboard_) tcsetattr(STDIN_FILENO, TCSANOW, &*keyboard_);
}

int FullScreen::rows() const {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

void FullScreen::draw(std::string_view text) const {
  std::string frame;
  for (int row = 1, last = rows(); row <= last; ++row) {
    const std::size_t end = text.find('\n');
    frame.append("\x1b[").append(std::to_string(row)).append("H\x1b[K").append(text.substr(0, end));
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  send(frame);
}

bool FullScreen::wait(std::chrono::duration<double> time) const {
  const auto start = std::chrono::steady_clock::now();
  while (!interruption().stop_requested()) {
    if (std::chrono::steady_clock::now() - start >= time) return true;
    pollfd keys{keyboard_ ? STDIN_FILENO : -1, POLLIN, 0};
    if (poll(&keys, 1, kPollMilliseconds) <= 0) continue;
    char key = 0;
    if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q') break;
  }
  return false;
}

}  // namespace tileyard
