#include "base/disk_cache.h"

#include <sys/stat.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "base/files.h"
#include "support/support.h"

namespace detector {
namespace {

namespace fs = std::filesystem;

class DiskCache : public ::testing::Test {
 protected:
  DiskCache() { use(folder.path()); }
  ~DiskCache() override { use("off"); }

  static void use(const std::string& path) { setenv("DETECTOR_CACHE_DIR", path.c_str(), 1); }

  /// Returns the entry's path.
  std::string store(const std::string& value) const {
    write_cache("kind", "key", value);
    return fs::directory_iterator(folder.path("kind"))->path();
  }

  test::TempFolder folder;
};

TEST_F(DiskCache, GivesBackOnlyWhatWasStoredWhole) {
  EXPECT_FALSE(read_cache("kind", "key"));
  const std::string value("two\nlines\0\xFF", 11);
  const std::string entry = store(value);
  EXPECT_EQ(read_cache("kind", "key"), value);
  EXPECT_FALSE(read_cache("kind", "other key"));
  const std::string whole = read_file(entry, 1000);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    write_file(entry, whole.substr(0, at));
    EXPECT_FALSE(read_cache("kind", "key")) << "cut at " << at;
    write_file(entry, std::string(whole).replace(at, 1, 1, static_cast<char>(whole[at] ^ 1)));
    EXPECT_FALSE(read_cache("kind", "key")) << "changed at " << at;
  }
  for (const std::string& unusable : {entry, std::string("off")}) {
    use(unusable);
    write_cache("kind", "key", "value");
    EXPECT_FALSE(read_cache("kind", "key")) << unusable;
  }
}

TEST_F(DiskCache, ReplacesAnEntryThatIsAPipeOrReadOnly) {
  const std::string entry = store("old");
  fs::permissions(entry, fs::perms::owner_read);
  store("new");
  EXPECT_EQ(read_cache("kind", "key"), "new");
  fs::remove(entry);
  ASSERT_EQ(mkfifo(entry.c_str(), 0600), 0);
  EXPECT_FALSE(read_cache("kind", "key"));
  store("newer");
  EXPECT_EQ(read_cache("kind", "key"), "newer");
}

TEST_F(DiskCache, AnEntryOutsideItsLifetimeIsMissing) {
  using std::chrono::hours;
  for (const int age : {2, -2}) {
    const std::string entry = store("value");
    fs::last_write_time(entry, fs::last_write_time(entry) - hours(age));
    EXPECT_TRUE(read_cache("kind", "key") && read_cache("kind", "key", hours(3))) << age;
    EXPECT_FALSE(read_cache("kind", "key", hours(1))) << age;
  }
}

// They share nothing but the folder, as two processes would.
TEST_F(DiskCache, TwoWritersNeverLeaveAReaderWithoutAWholeValue) {
  const std::string values[] = {std::string(100'000, 'a'), std::string(70'000, 'b')};
  store(values[0]);
  std::atomic<int> writing{2};
  const auto write = [&writing](const std::string& value) {
    for (int i = 0; i < 50; ++i) write_cache("kind", "key", value);
    --writing;
  };
  std::thread writers[] = {std::thread(write, values[0]), std::thread(write, values[1])};
  int bad_reads = 0;
  do {
    const std::optional<std::string> value = read_cache("kind", "key");
    bad_reads += value == values[0] || value == values[1] ? 0 : 1;
  } while (writing > 0);
  for (std::thread& writer : writers) writer.join();
  EXPECT_EQ(bad_reads, 0);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path("kind")), {}), 1) << "a draft is left";
}

}  // namespace
}  // namespace detector
