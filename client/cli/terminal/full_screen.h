// The whole terminal, for a display that redraws itself.
#pragma once

#include <termios.h>

#include <chrono>
#include <optional>
#include <string>

namespace tileyard {

// Destroying it puts the terminal back as it was. The main thread owns it, and interruptions must be
// deferred.
class FullScreen {
 public:
  // Whether stdout is a terminal that can do this, and this process is not in its background.
  static bool available();

  FullScreen();
  FullScreen(const FullScreen&) = delete;
  FullScreen& operator=(const FullScreen&) = delete;
  ~FullScreen();

  int rows() const;
  // Whole lines. What does not fit is cut off.
  void draw(std::string_view text) const;
  // Returns false as soon as the user presses q or the command is interrupted.
  bool wait(std::chrono::duration<double> time) const;

 private:
  // Empty if stdin is no terminal.
  std::optional<termios> keyboard_;
};

}  // namespace tileyard
