#include "daemon/journal/journal_file.h"

#include <absl/crc/crc32c.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sqlite3.h>

namespace tileyard {
namespace {

namespace fs = std::filesystem;

// The rows of format 1 mean the same in this one, so an older journal only gets the new number, at its first
// change.
constexpr int kFormat = 2;
constexpr int kApplication = 0x54594A4C;  // "TYJL"

fs::path log_of(const fs::path& database) { return database.string() + "-wal"; }

// SQLite checks its own structure, but not what a row holds.
std::int64_t checksum(std::string_view key, std::string_view value) {
  return static_cast<std::uint32_t>(absl::ExtendCrc32c(absl::ComputeCrc32c(key), value));
}

std::string_view column(sqlite3_stmt* row, int index) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, index));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(row, index))};
}

// SQLite reports such a file as busy.
bool lacks_locks(const fs::path& path) {
  const Descriptor file(path, O_RDONLY);
  struct flock whole{.l_type = F_RDLCK, .l_whence = SEEK_SET};
  return file && fcntl(file.number(), F_SETLK, &whole) != 0 && errno == ENOLCK;
}

}  // namespace

void JournalFile::Close::operator()(sqlite3* database) const { sqlite3_close(database); }
void JournalFile::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

absl::StatusOr<std::unique_ptr<JournalFile>> JournalFile::open(const fs::path& path,
                                                               JournalContents& contents) {
  std::error_code ignored;
  const bool had_log = fs::exists(log_of(path), ignored);
  std::unique_ptr<JournalFile> file(new JournalFile(path));
  absl::Status status = file->connect(contents);
  if (status.ok() && !had_log) file->fold_on_closing();
  if (status.ok()) return file;
  file.reset();
  contents = {};
  if (!had_log && !absl::IsAlreadyExists(status) && fs::is_empty(log_of(path), ignored))
    fs::remove(log_of(path), ignored);
  return status;
}

absl::Status JournalFile::discard(const fs::path& path) {
  // In this order, because SQLite ignores a log that has no database.
  for (const fs::path& file : {path, log_of(path)}) {
    if (unlink(file.c_str()) != 0 && errno != ENOENT)
      return absl::ErrnoToStatus(errno, "cannot delete " + file.string());
  }
  return absl::OkStatus();
}

absl::Status JournalFile::connect(JournalContents& contents) {
  // The file gets its mode here. Closing a descriptor would drop this process's locks on one that is in use.
  if (const Descriptor created(path_, O_WRONLY | O_CREAT | O_EXCL); !created && errno != EEXIST)
    return absl::ErrnoToStatus(errno, "cannot create the journal " + path_.string());
  // The daemon's lock on the directory stands alone on a file system that has no locks of this kind.
  for (const char* layer : {"unix", "unix-none"}) {
    sqlite3* database = nullptr;
    int code = sqlite3_open_v2(path_.c_str(), &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, layer);
    database_.reset(database);
    if (code != SQLITE_OK) return error(code);
    // Closing would fold the log into the database, and a daemon that refuses to start changes nothing.
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    // With the lock held throughout, SQLite needs no shared memory, which network file systems lack.
    code = sqlite3_exec(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version", nullptr, nullptr,
                        nullptr);
    if (code == SQLITE_OK) break;
    const int cause = sqlite3_system_errno(database);
    if (cause != ENOSYS && cause != EOPNOTSUPP && !(code == SQLITE_BUSY && lacks_locks(path_)))
      return error(code);
  }

  const auto application = ask("PRAGMA application_id");
  const auto version = ask("PRAGMA user_version");
  if (!application.ok()) return application.status();
  if (!version.ok()) return version.status();
  const auto format = std::stoi(*version);
  if (*application == std::to_string(kApplication) && format > kFormat) {
    return absl::FailedPreconditionError(absl::StrCat("the journal ", path_.string(), " has format ", format,
                                                      ", from a newer Tileyard, and this one reads up to ",
                                                      kFormat,
                                                      ": use the newer release, or name another directory"));
  }
  const auto tables = ask("SELECT count(*) FROM sqlite_schema");
  if (!tables.ok()) return tables.status();
  const bool fresh = *application == "0" && format == 0 && *tables == "0";
  if (!fresh && (*application != std::to_string(kApplication) || format < 1))
    return corrupt("it is another program's database");
  outdated_ = !fresh && format < kFormat;
  if (absl::Status status = fresh ? create() : read(contents); !status.ok()) return status;

  // A commit does not sync: `sync` does, for many at once.
  if (absl::Status status = execute(
          "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;"
          "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY");
      !status.ok()) {
    return status;
  }
  for (const auto& [statement, sql] :
       {std::pair(&begin_, "BEGIN"),
        {&put_, "INSERT OR REPLACE INTO records (rowid, key, value, checksum) VALUES (?, ?, ?, ?)"},
        {&erase_, "DELETE FROM records WHERE rowid = ?"},
        {&commit_, "COMMIT"}}) {
    auto prepared = prepare(sql);
    if (!prepared.ok()) return prepared.status();
    *statement = *std::move(prepared);
  }
  return absl::OkStatus();
}

void JournalFile::fold_on_closing() {
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

absl::Status JournalFile::create() {
  return execute(
      absl::StrCat("PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; BEGIN;"
                   "CREATE TABLE records (key TEXT, value BLOB, checksum INTEGER);"
                   "PRAGMA application_id = ",
                   kApplication, "; PRAGMA user_version = ", kFormat, "; COMMIT"));
}

absl::Status JournalFile::read(JournalContents& contents) {
  const auto verdict = ask("PRAGMA integrity_check(1)");
  if (!verdict.ok()) return verdict.status();
  if (*verdict != "ok") return corrupt("its pages do not fit together");
  const auto rows = prepare("SELECT key, value, checksum, rowid FROM records");
  if (!rows.ok()) return corrupt("it has no table of records");
  sqlite3_stmt* row = rows->get();
  int code = SQLITE_OK;
  while ((code = sqlite3_step(row)) == SQLITE_ROW) {
    const std::string key(column(row, 0));
    const std::string_view value = column(row, 1);
    if (checksum(key, value) != sqlite3_column_int64(row, 2) || !contents[key].ParseFromString(value))
      return corrupt("a row does not match its checksum");
    last_row_id_ = std::max(last_row_id_, row_ids_[key] = sqlite3_column_int64(row, 3));
  }
  return code == SQLITE_DONE ? absl::OkStatus() : error(code);
}

absl::Status JournalFile::commit(const Changes& changes) {
  fold_on_closing();
  absl::Status status = try_commit(changes);
  if (!absl::IsResourceExhausted(status)) return status;
  // A full disk may still have room once the log is folded into the database, and starts from its beginning.
  const int code =
      sqlite3_wal_checkpoint_v2(database_.get(), nullptr, SQLITE_CHECKPOINT_RESTART, nullptr, nullptr);
  return code == SQLITE_OK ? try_commit(changes) : status;
}

absl::Status JournalFile::try_commit(const Changes& changes) {
  absl::Status status = step(begin_);
  if (status.ok() && outdated_) status = execute(absl::StrCat("PRAGMA user_version = ", kFormat));
  for (const auto& [key, value] : changes.rows()) {
    if (!status.ok()) break;
    const auto [known, fresh] = row_ids_.try_emplace(key, last_row_id_ + 1);
    last_row_id_ += fresh ? 1 : 0;
    const Statement& statement = value ? put_ : erase_;
    sqlite3_bind_int64(statement.get(), 1, known->second);
    if (value) {
      sqlite3_bind_text64(statement.get(), 2, key.data(), key.size(), SQLITE_STATIC, SQLITE_UTF8);
      sqlite3_bind_blob64(statement.get(), 3, value->data(), value->size(), SQLITE_STATIC);
      sqlite3_bind_int64(statement.get(), 4, checksum(key, *value));
    }
    status = step(statement);
  }
  if (status.ok()) status = step(commit_);
  if (status.ok()) outdated_ = false;
  if (sqlite3_get_autocommit(database_.get()) == 0) execute("ROLLBACK").IgnoreError();
  for (const auto& [key, value] : changes.rows()) {
    if (status.ok() && !value) row_ids_.erase(key);
  }
  return status;
}

// SQLite's own sync covers the log's name, but may be an fsync, which also waits for the file's times to be
// written. That doubles the cost once the log has stopped growing.
absl::Status JournalFile::sync() {
  if (log_) return fdatasync(log_.number()) == 0 ? absl::OkStatus() : system_error(errno, "");
  sqlite3_file* log = nullptr;
  int code =
      sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  if (code == SQLITE_OK && log != nullptr && log->pMethods != nullptr) {
    code = log->pMethods->xSync(log, SQLITE_SYNC_NORMAL | SQLITE_SYNC_DATAONLY);
    if (code == SQLITE_OK) log_ = Descriptor(log_of(path_), O_WRONLY);
  }
  return code == SQLITE_OK ? absl::OkStatus() : error(code);
}

absl::Status JournalFile::step(const Statement& statement) {
  const int code = sqlite3_step(statement.get());
  absl::Status status = code == SQLITE_DONE ? absl::OkStatus() : error(code);
  sqlite3_reset(statement.get());
  sqlite3_clear_bindings(statement.get());
  return status;
}

absl::Status JournalFile::execute(const std::string& sql) {
  const int code = sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : error(code);
}

absl::StatusOr<JournalFile::Statement> JournalFile::prepare(const char* sql) {
  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr);
  if (code != SQLITE_OK) return error(code);
  return Statement(statement);
}

absl::StatusOr<std::string> JournalFile::ask(const char* sql) {
  const auto statement = prepare(sql);
  if (!statement.ok()) return statement.status();
  if (const int code = sqlite3_step(statement->get()); code != SQLITE_ROW) return error(code);
  return std::string(column(statement->get(), 0));
}

absl::Status JournalFile::error(int code) const {
  const std::string journal = "the journal " + path_.string();
  switch (code & 0xFF) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return absl::AlreadyExistsError("another process is using " + journal +
                                      ": stop it, or name another directory");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
      return corrupt(sqlite3_errmsg(database_.get()));
    case SQLITE_FULL:
      return absl::ResourceExhaustedError("the disk that holds " + journal + " is full: free some space");
    default:
      break;
  }
  return system_error(sqlite3_system_errno(database_.get()), sqlite3_errstr(code));
}

absl::Status JournalFile::system_error(int cause, const char* otherwise) const {
  const std::string journal = "the journal " + path_.string();
  const std::string reason = cause != 0 ? std::generic_category().message(cause) : otherwise;
  if (cause == EDQUOT || cause == ENOSPC || cause == EFBIG)
    return absl::ResourceExhaustedError("cannot write " + journal + " (" + reason + "): free some space");
  return absl::UnavailableError("cannot use " + journal + " (" + reason + "): check its disk");
}

absl::Status JournalFile::corrupt(std::string_view detail) const {
  return absl::DataLossError(
      absl::StrCat("the journal ", path_.string(), " is corrupt (", detail,
                   "): restore a copy of the directory, or give it up with --discard"));
}

}  // namespace tileyard
