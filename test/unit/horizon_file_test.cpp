// The state file's format and the order of its writes, on a real file system.
#include "core/generator/horizon_file.hpp"
#include "support/temporary_folder.hpp"

#include <gtest/gtest.h>

#include <cerrno>
#include <sys/stat.h>
#include <utility>

namespace snowflake::core {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr int64_t start_ms = 1'800'000'000'000;
constexpr Horizon first{start_ms + 1000, start_ms};
constexpr Horizon second{start_ms + 1500, start_ms + 500};

// Files like this one lie in data directories. If a test of it fails, the code must change.
const Bytes frozen_record{0x53, 0x4e, 0x4f, 0x57, 0x01, 0x00, 0x00, 0x00, 0xe8, 0x53,
                          0x5c, 0x18, 0xa3, 0x01, 0x00, 0x00, 0x00, 0x50, 0x5c, 0x18,
                          0xa3, 0x01, 0x00, 0x00, 0xcd, 0x91, 0xb7, 0x52};
const Bytes version_2_record{0x53, 0x4e, 0x4f, 0x57, 0x02, 0x00, 0x00, 0x00, 0xe8, 0x53,
                             0x5c, 0x18, 0xa3, 0x01, 0x00, 0x00, 0x00, 0x50, 0x5c, 0x18,
                             0xa3, 0x01, 0x00, 0x00, 0x0a, 0x89, 0x73, 0x0b};

Bytes file_of(Bytes one, const Bytes &other) {
    one.resize(4096);
    one.insert(one.end(), other.begin(), other.end());
    return one;
}

Bytes record_of(const Horizon &horizon) {
    const auto file = format_horizon_file(horizon);
    return {file.begin(), file.begin() + record_size};
}

TEST(HorizonFileFormat, IsFrozen) {
    const Bytes frozen = file_of(frozen_record, frozen_record);
    EXPECT_TRUE(std::ranges::equal(format_horizon_file(first), frozen));
    EXPECT_EQ(parse_horizon_file(frozen).horizon, first);
    EXPECT_TRUE(parse_horizon_file(frozen).intact);
}

TEST(HorizonFileFormat, TheHigherRecordCounts) {
    for (const Bytes &file : {file_of(record_of(first), record_of(second)),
                              file_of(record_of(second), record_of(first))}) {
        EXPECT_EQ(parse_horizon_file(file).horizon, second);
        EXPECT_FALSE(parse_horizon_file(file).intact);
    }
}

TEST(HorizonFileFormat, EveryFlippedBitIsNoticed) {
    for (size_t bit = 0; bit < 8 * record_size; bit++) {
        Bytes flipped = record_of(second);
        flipped[bit / 8] ^= 1 << bit % 8;
        EXPECT_EQ(parse_horizon_file(file_of(flipped, frozen_record)).horizon, first);
        EXPECT_EQ(parse_horizon_file(file_of(frozen_record, flipped)).horizon, first);
        EXPECT_EQ(parse_horizon_file(file_of(flipped, flipped)).error.fault, FileFault::damaged);
    }
}

TEST(HorizonFileFormat, AFileCutShortIsNeverAFloorOfZero) {
    const Bytes file = file_of(frozen_record, frozen_record);
    for (size_t size = 0; size < file.size(); size++) {
        const FileContents contents = parse_horizon_file(std::span(file).first(size));
        if (size < record_size)
            ASSERT_EQ(contents.error.fault, FileFault::damaged);
        else
            ASSERT_EQ(contents.horizon, first);
    }
}

TEST(HorizonFileFormat, ImpossibleTimesAreDamage) {
    for (const Horizon horizon : {Horizon{-2, -2}, Horizon{INT64_MAX, INT64_MAX}, Horizon{5, 6},
                                  Horizon{start_ms + max_lead_ms + 1, start_ms}})
        EXPECT_EQ(parse_horizon_file(format_horizon_file(horizon)).error.fault, FileFault::damaged);
}

TEST(HorizonFileFormat, ALaterVersionIsRefusedEvenBesideARecordOfOurs) {
    EXPECT_EQ(parse_horizon_file(file_of(frozen_record, version_2_record)).error.fault,
              FileFault::newer_format);
}

struct PosixDiskTest : testing::Test {
    Bytes contents(size_t room = 100) {
        Bytes bytes(room);
        size_t size = 0;
        EXPECT_FALSE(disk.read("7", bytes, size));
        bytes.resize(size);
        return bytes;
    }

    test::TemporaryFolder parent;
    const std::filesystem::path folder = parent.path() / "state";
    PosixDisk disk{folder.c_str(), 0640, 0750};
};

TEST_F(PosixDiskTest, ReplacesOverwritesAndReadsWhatFits) {
    ASSERT_FALSE(disk.replace("7", Bytes{9, 9, 9, 9, 9}));
    ASSERT_FALSE(disk.replace("7", Bytes{1, 2, 3, 4}));
    ASSERT_FALSE(disk.overwrite("7", 1, Bytes{5}, Sync::yes));
    ASSERT_FALSE(disk.overwrite("7", 3, Bytes{6}, Sync::no));
    EXPECT_EQ(contents(), (Bytes{1, 5, 3, 6}));
    EXPECT_EQ(contents(2), (Bytes{1, 5}));
    EXPECT_FALSE(exists(folder / "7.tmp"));
}

TEST_F(PosixDiskTest, MakesItsFolderAndFilesWithTheGivenModes) {
    const mode_t usual_mask = umask(0);
    EXPECT_FALSE(disk.replace("7", {}));
    umask(usual_mask);
    EXPECT_EQ(status(folder).permissions(), std::filesystem::perms{0750});
    EXPECT_EQ(status(folder / "7").permissions(), std::filesystem::perms{0640});
}

TEST_F(PosixDiskTest, OnlyReplacingMakesAFile) {
    size_t size = 1;
    EXPECT_EQ(disk.read("7", {}, size).error_number, ENOENT);
    EXPECT_EQ(disk.overwrite("7", 0, Bytes{1}, Sync::yes).error_number, ENOENT);
    EXPECT_FALSE(exists(folder));
}

TEST_F(PosixDiskTest, AFullDiskLeavesTheOldFileWhole) {
    ASSERT_FALSE(disk.replace("7", Bytes{1}));
    std::filesystem::create_symlink("/dev/full", folder / "7.tmp");
    const DiskError error = disk.replace("7", Bytes{2});
    EXPECT_STREQ(error.operation, "write");
    EXPECT_EQ(error.error_number, ENOSPC);
    EXPECT_EQ(contents(), Bytes{1});
    EXPECT_FALSE(disk.replace("7", Bytes{2}));
}

TEST_F(PosixDiskTest, APathThatIsTooLongNamesNoOtherFile) {
    const std::string long_folder = parent.path().string() + std::string(5000, '/');
    EXPECT_EQ(PosixDisk(long_folder.c_str(), 0600, 0700).replace("7", {}).error_number,
              ENAMETOOLONG);
}

// Notes each write, and can have the next one report a failure after it has reached the cache.
struct HorizonFileTest : PosixDiskTest, Disk {
    DiskError read(const char *name, std::span<uint8_t> into, size_t &size) override {
        return disk.read(name, into, size);
    }
    DiskError overwrite(const char *name, size_t offset, std::span<const uint8_t> bytes,
                        Sync sync) override {
        writes += (sync == Sync::yes ? "sync@" : "write@") + std::to_string(offset) + " ";
        return spoil(disk.overwrite(name, offset, bytes, sync));
    }
    DiskError replace(const char *name, std::span<const uint8_t> bytes) override {
        writes += "replace ";
        return spoil(disk.replace(name, bytes));
    }
    DiskError spoil(DiskError error) {
        return std::exchange(fail_next, false) ? DiskError{"sync", EIO} : error;
    }

    FileError raise() {
        const int64_t seen_ms = slot.file_horizon().last_ms;
        now_ms += 500;
        return file.raise(slot, seen_ms, {now_ms + 1000, now_ms}, clock);
    }

    std::string writes;
    bool fail_next = false;
    int64_t now_ms = start_ms - 500;
    SystemClock clock;
    Slot slot;
    HorizonFile file{*this, 7};
};

TEST_F(HorizonFileTest, AMissingFileIsANewWorker) {
    ASSERT_FALSE(file.open(slot));
    EXPECT_EQ(slot.position().unix_ms(), 0);
    EXPECT_EQ(writes, "");
}

TEST_F(HorizonFileTest, TheNextRunOpensAboveTheHorizon) {
    ASSERT_FALSE(raise());
    Slot next_run;
    ASSERT_FALSE(file.open(next_run));
    EXPECT_EQ(next_run.position().unix_ms(), first.last_ms + 1);
    EXPECT_EQ(next_run.file_horizon(), first);
}

TEST_F(HorizonFileTest, ADamagedOrUnreadableFileKeepsTheSlotSealed) {
    ASSERT_FALSE(disk.replace("7", {}));
    EXPECT_EQ(file.open(slot).fault, FileFault::damaged);
    EXPECT_EQ(raise().fault, FileFault::damaged);
    create_directory(folder / "8");
    EXPECT_EQ(HorizonFile(disk, 8).open(slot).disk.error_number, EISDIR);
    EXPECT_TRUE(slot.position().is_sealed());
    EXPECT_EQ(writes, "");
}

TEST_F(HorizonFileTest, TheRecordsTakeTurnsAtBeingSynced) {
    for (int i = 0; i < 3; i++)
        ASSERT_FALSE(raise());
    EXPECT_EQ(writes, "replace sync@4096 write@0 sync@0 write@4096 ");
    EXPECT_EQ(file.read().horizon, slot.file_horizon());
    EXPECT_EQ(slot.counters.persists, 3);
}

TEST_F(HorizonFileTest, AFailedSyncAdvancesNothingAndTheCacheIsNotTrusted) {
    ASSERT_FALSE(raise());
    fail_next = true;
    EXPECT_EQ(raise().disk.error_number, EIO);
    EXPECT_EQ(slot.file_horizon(), first);
    ASSERT_FALSE(raise());
    EXPECT_EQ(writes, "replace sync@4096 replace ");
}

TEST_F(HorizonFileTest, ARemovedFileIsMadeAgain) {
    ASSERT_FALSE(raise());
    remove_all(folder);
    ASSERT_FALSE(raise());
    EXPECT_EQ(file.read().horizon, second);
}

TEST_F(HorizonFileTest, OfTwoWhoWaitedForTheLockOnlyTheFirstWrites) {
    ASSERT_FALSE(file.raise(slot, no_time, first, clock));
    ASSERT_FALSE(file.raise(slot, no_time, second, clock));
    EXPECT_EQ(writes, "replace ");
    EXPECT_EQ(slot.file_horizon(), first);
}

TEST_F(HorizonFileTest, RaisingNeverLowersTheFile) {
    ASSERT_FALSE(disk.replace("7", format_horizon_file(second)));
    ASSERT_FALSE(raise());
    EXPECT_EQ(file.read().horizon, second);
}

TEST_F(HorizonFileTest, SettlingStoresTheLastIdAndLeavesAnUnusedFileAlone) {
    ASSERT_FALSE(file.open(slot));
    ASSERT_FALSE(raise());
    Slot unused;
    ASSERT_FALSE(file.open(unused));
    ASSERT_FALSE(file.settle(unused));
    EXPECT_EQ(file.read().horizon, first);

    ASSERT_TRUE(slot.advance(slot.position(), {start_ms + 3, 1}));
    ASSERT_FALSE(file.settle(slot));
    EXPECT_TRUE(slot.position().is_sealed());
    EXPECT_EQ(file.read().horizon, (Horizon{start_ms + 3, start_ms + 3}));
}

} // namespace
} // namespace snowflake::core
