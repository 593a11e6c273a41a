#include "daemon/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include "core/control_characters.h"

namespace tileyard {

absl::StatusOr<std::function<void(const std::string&)>> open_log(const std::string& path) {
  constexpr std::size_t kFileBytes = std::size_t{16} << 20;
  constexpr std::size_t kQueuedLines = 4096;
  std::vector<spdlog::sink_ptr> sinks;
  try {
    sinks.push_back(std::make_shared<spdlog::sinks::rotating_file_sink_mt>(path, kFileBytes, 1));
  } catch (const spdlog::spdlog_ex& error) {
    return absl::UnavailableError(error.what());
  }
  if (isatty(STDERR_FILENO) != 0 || std::getenv("JOURNAL_STREAM") != nullptr) {
    sinks.push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  }
  const auto writer = std::make_shared<spdlog::details::thread_pool>(kQueuedLines, 1);
  const auto logger = std::make_shared<spdlog::async_logger>("daemon", sinks.begin(), sinks.end(), writer,
                                                             spdlog::async_overflow_policy::overrun_oldest);
  logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %v");
  logger->flush_on(spdlog::level::info);
  return [writer, logger](const std::string& line) {
    const std::string plain = replace_controls(line, [](char32_t) { return "?"; });
    logger->log(spdlog::level::info, spdlog::string_view_t(plain));
  };
}

}  // namespace tileyard
