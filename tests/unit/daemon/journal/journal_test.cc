#include "daemon/journal/journal.h"

#include <sys/resource.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <csignal>
#include <fstream>
#include <future>
#include <random>

#include "daemon/journal/spool.h"
#include "daemon/journal/tile_folder.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

struct Directory {
  Directory() {
    std::string pattern = fs::temp_directory_path() / "journal-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    path = pattern;
  }
  ~Directory() { fs::remove_all(path); }

  fs::path path;
};

// While it lives, the disk is full for any file of this size.
struct SizeLimit {
  explicit SizeLimit(rlim_t bytes) : handler(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit limit{bytes, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~SizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before);
    (void)std::signal(SIGXFSZ, handler);
  }

  rlimit before{};
  sighandler_t handler;
};

// Starts an operation, and returns what its callback is given.
template <class Result, class Start>
Result await(const Start& start) {
  const auto promise = std::make_shared<std::promise<Result>>();
  start([promise](Result result) { promise->set_value(std::move(result)); });
  return promise->get_future().get();
}

std::string bytes_of(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file).rdbuf();
  return bytes.str();
}

Changes put(const std::string& key, const std::string& text) {
  stored::Row row;
  row.mutable_name()->set_name(text);
  Changes changes;
  changes.put(key, row);
  return changes;
}

std::unique_ptr<Journal> open_journal(const fs::path& directory) {
  JournalContents contents;
  auto journal = Journal::open(directory, contents);
  REQUIRE(journal.status() == absl::OkStatus());
  return *std::move(journal);
}

absl::Status sync(Journal& journal, Changes changes) {
  return await<absl::Status>([&](const auto& done) { journal.write(std::move(changes), nullptr, done); });
}

using Texts = std::map<std::string, std::string>;

absl::StatusOr<Texts> texts_in(const fs::path& directory) {
  JournalContents contents;
  if (const auto journal = Journal::open(directory, contents); !journal.ok()) return journal.status();
  Texts texts;
  for (const auto& [key, row] : contents) texts[key] = row.name().name();
  return texts;
}

// What a process would leave that was killed now.
absl::StatusOr<Texts> texts_after_a_kill(const fs::path& directory) {
  const Directory copy;
  fs::copy(directory, copy.path);
  return texts_in(copy.path);
}

TEST_CASE("a journal gives back the last of each row, also after a kill") {
  const Directory directory;
  auto journal = open_journal(directory.path);
  journal->write(put("a", "first"), nullptr, nullptr);
  journal->write(put("b", "gone"), nullptr, nullptr);
  Changes changes = put("a", "second");
  changes.erase("b");
  changes.erase("never there");
  changes.append(put("c", ""));
  CHECK(await<absl::Status>([&](const auto& done) { journal->write(changes, done, nullptr); }).ok());
  CHECK(absl::IsAlreadyExists(texts_in(directory.path).status()));
  CHECK(*texts_after_a_kill(directory.path) == Texts{{"a", "second"}, {"c", ""}});
  journal->write(put("c", "last"), nullptr, nullptr);
  journal.reset();
  CHECK(*texts_in(directory.path) == Texts{{"a", "second"}, {"c", "last"}});
}

TEST_CASE("a journal stays as large as what it holds") {
  const Directory directory;
  auto journal = open_journal(directory.path);
  for (int job = 0; job < 20'000; ++job) {
    Changes changes = put(std::to_string(job), std::string(1000, 'x'));
    changes.erase(std::to_string(job - 100));
    journal->write(std::move(changes), nullptr, nullptr);
    if (job % 50 == 0)
      await<absl::Status>([&](const auto& done) { journal->write({}, done, nullptr); }).IgnoreError();
  }
  CHECK(sync(*journal, {}).ok());
  CHECK(fs::file_size(directory.path / "journal.db-wal") < 5'000'000);
  journal.reset();
  CHECK(fs::file_size(directory.path / "journal.db") < 500'000);
  CHECK(texts_in(directory.path)->size() == 100);
}

TEST_CASE("a full disk keeps the last good state, and the rest follows when there is room") {
  const Directory directory;
  const auto journal = open_journal(directory.path);
  REQUIRE(sync(*journal, put("a", "good")).ok());
  const std::string large(1 << 20, 'x');
  absl::Status first;
  absl::Status second;
  absl::StatusOr<Texts> meanwhile;
  {
    const SizeLimit limit(200'000);
    first = sync(*journal, put("b", large));
    second = sync(*journal, put("a", "later"));
    meanwhile = texts_after_a_kill(directory.path);
  }
  CHECK_THAT(std::string(first.message()),
             ContainsSubstring("journal.db") && ContainsSubstring("free some space"));
  CHECK(second == first);
  CHECK(*meanwhile == Texts{{"a", "good"}});
  CHECK(sync(*journal, {}).ok());
  CHECK(journal->health().ok());
  CHECK((*texts_after_a_kill(directory.path) == Texts{{"a", "later"}, {"b", large}}));
}

TEST_CASE("a damaged journal is refused untouched, or read as it was written") {
  const Directory directory;
  Texts written;
  {
    const auto journal = open_journal(directory.path);
    for (int i = 0; i < 40; ++i) {
      const std::string key = "key" + std::to_string(i);
      journal->write(put(key, written[key] = std::string(200, static_cast<char>('a' + i % 26))), nullptr,
                     nullptr);
    }
  }
  const fs::path file = directory.path / "journal.db";
  const std::string good = bytes_of(file);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bad = good;
    const std::size_t place = round < 100 ? round : random() % bad.size();
    if (round >= 280) {
      bad.resize(place + 1);
    } else {
      bad[place] = static_cast<char>(bad[place] ^ (1 << random() % 8));
    }
    std::ofstream(file) << bad;
    const auto texts = texts_in(directory.path);
    INFO("round " << round << ": " << texts.status());
    refused += texts.ok() ? 0 : 1;
    CHECK((texts.ok() ? *texts == written : bytes_of(file) == bad));
    CHECK_FALSE(fs::exists(directory.path / "journal.db-wal"));
  }
  CHECK(refused > 100);
}

absl::Status finish(Spool& spool, std::int64_t number) {
  return await<absl::Status>([&](const auto& done) { spool.finish(number, done); });
}

// The records, and then the message of an error if there is one.
std::vector<std::string> read_back(Spool& spool, std::int64_t number) {
  std::vector<std::string> records;
  for (std::int64_t position = 0;;) {
    const auto record =
        await<absl::StatusOr<Spool::Record>>([&](const auto& done) { spool.read(number, position, done); });
    if (!record.ok()) records.emplace_back(record.status().message());
    if (!record.ok() || !record->bytes) return records;
    records.push_back(*record->bytes);
    position = record->next;
  }
}

TEST_CASE("a spool gives records back in order, and a later one keeps only the files that it is told to") {
  const Directory directory;
  const std::vector<std::string> records{"one", "", "three"};
  {
    Spool spool(directory.path, 1000, {});
    for (const std::string& record : records) {
      for (const int number : {1, 2, 3}) spool.append(number, record);
    }
    CHECK(finish(spool, 1).ok());
    CHECK(read_back(spool, 2) == records);
  }
  Spool spool(directory.path, 1000, {1, 2});
  CHECK(finish(spool, 1).ok());
  CHECK(read_back(spool, 1) == records);
  const std::vector<std::string> unfinished = read_back(spool, 2);
  REQUIRE(unfinished.size() == 4);
  CHECK_THAT(unfinished[3], ContainsSubstring("cut short"));
  CHECK_THAT(read_back(spool, 3).at(0), ContainsSubstring("cannot be read"));
  spool.remove(1);
  spool.remove(2);
  CHECK(spool.bytes() == 0);
}

TEST_CASE("a spool gives up the file that passes its budget, and no other") {
  const Directory directory;
  Spool spool(directory.path, 1000, {});
  spool.append(1, std::string(400, 'a'));
  for (int i = 0; i < 3; ++i) spool.append(2, std::string(400, 'b'));
  spool.append(1, std::string(400, 'c'));
  CHECK_THAT(std::string(finish(spool, 2).message()), ContainsSubstring("budget of 1000 B"));
  CHECK(finish(spool, 1).ok());
  CHECK(read_back(spool, 1).size() == 2);
  CHECK_FALSE(fs::exists(directory.path / "spool/2.spool"));
  CHECK(spool.bytes() == static_cast<std::int64_t>(fs::file_size(directory.path / "spool/1.spool")));
}

TEST_CASE("every changed or missing byte of a spool file is noticed") {
  const Directory directory;
  Spool spool(directory.path, 1000, {});
  spool.append(1, "one");
  spool.append(1, "two");
  REQUIRE(finish(spool, 1).ok());
  const fs::path file = directory.path / "spool/1.spool";
  const std::string good = bytes_of(file);
  for (std::size_t place = 0; place < good.size(); ++place) {
    std::string changed = good;
    changed[place] = static_cast<char>(changed[place] ^ 0x42);
    for (const std::string& bad : {changed, good.substr(0, place)}) {
      std::ofstream(file) << bad;
      CHECK_THAT(read_back(spool, 1).back(), ContainsSubstring("1.spool is"));
    }
  }
}

TEST_CASE("a sweep spares named files, those being written, and those of others") {
  const Directory directory;
  const auto write = [](const std::string& path) {
    std::ofstream(path + "-0.tiles") << "x";
    return path + "-0.tiles";
  };
  auto folder = *TileFolder::open(directory.path);
  const std::string dead = write(*(*TileFolder::open(directory.path))->new_path());
  const std::string old = write(*folder->new_path());
  const std::string kept = write(*folder->new_path());
  const auto held = folder->new_path();
  const std::string under_way = write(*held);
  const std::string foreign = write(directory.path / "model");
  folder->sweep({TileFolder::name_of(kept)});
  const std::string later = write(*folder->new_path());
  folder.reset();
  for (const std::string& file : {dead, old}) CHECK_FALSE(fs::exists(file));
  for (const std::string& file : {kept, under_way, foreign, later}) CHECK(fs::exists(file));
  TileFolder::discard(directory.path);
  CHECK_FALSE(fs::exists(kept));
  CHECK(fs::exists(foreign));
}

}  // namespace
}  // namespace tileyard
