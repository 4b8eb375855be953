// How a data directory knows that it is a copy, and of which kind.
#include "core/generator/ownership.hpp"

#include "support/temporary_folder.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace snowflake::core {
namespace {

constexpr Lineage original{
    {.inode = 10, .birth_ns = 1000, .system_id = 7, .timeline = 3, .address = 100}};

constexpr Lineage copy_of(Lineage source) {
    source.place.inode++;
    source.place.birth_ns++;
    source.place.address++;
    return source;
}

constexpr Lineage backup_of(const Lineage &source) {
    Lineage backup = copy_of(source);
    backup.place.backup_lsn++;
    backup.backup_timeline = source.place.timeline;
    return backup;
}

constexpr Lineage promoted(Lineage standby) {
    standby.place.timeline++;
    return standby;
}

constexpr Lineage copy = copy_of(original);
constexpr Lineage backup = backup_of(original);

class OwnershipTest : public testing::Test {
protected:
    Ownership load(const Lineage &user) {
        Ownership ownership(user);
        EXPECT_FALSE(ownership.load(disk));
        return ownership;
    }

    Relation relation(const Lineage &user) { return load(user).relation(); }
    Claim claim(const Lineage &user, const IdSetting &ids) {
        return load(user).add(ids, false).claim;
    }

    // These two go through the file.
    Claim add(const Lineage &user, const IdSetting &ids) {
        Ownership ownership = load(user);
        const Finding finding = ownership.add(ids, false);
        EXPECT_FALSE(ownership.save(disk));
        return finding.claim;
    }

    void accept(const Lineage &user) {
        Ownership ownership = load(user);
        ownership.accept();
        ASSERT_FALSE(ownership.save(disk));
    }

    test::TemporaryFolder folder;
    std::string path = folder.path();
    PosixDisk disk{path.c_str(), 0600, 0700};
};

TEST_F(OwnershipTest, ACloneMustKeepClearOfTheWholeRange) {
    EXPECT_EQ(add(original, {8, 15}), Claim::own);
    EXPECT_EQ(claim(original, {8, 15}), Claim::own);
    for (const auto &[first, last, lowest] : {std::tuple(15, 22, 15), std::tuple(1, 8, 8)}) {
        const Finding finding = load(copy).add({first, last}, false);
        EXPECT_EQ(finding.claim, Claim::original);
        EXPECT_EQ(finding.worker_id, lowest);
    }
    EXPECT_EQ(claim(copy, {0, 7}), Claim::own);
    EXPECT_EQ(claim(copy, {16, 23}), Claim::own);
}

TEST_F(OwnershipTest, AnOriginalsIdsStayItsOwnThroughAFailoverUntilTheCopyIsAccepted) {
    add(original, {8, 8});
    add(copy, {9, 9});
    const Lineage successor = promoted(backup_of(copy));
    EXPECT_EQ(add(successor, {9, 9}), Claim::inherited);
    EXPECT_EQ(add(successor, {8, 8}), Claim::original);
    accept(successor);
    EXPECT_EQ(claim(successor, {8, 9}), Claim::own);
    EXPECT_EQ(claim(original, {8, 8}), Claim::original);
}

TEST_F(OwnershipTest, AFolderIsKnownByItsBirthAndFailingThatByItsInode) {
    add(original, {8, 8});
    Lineage other = copy;
    other.place.inode = original.place.inode;
    EXPECT_EQ(relation(other), Relation::clone);
    other.place.birth_ns = 0;
    EXPECT_EQ(relation(other), Relation::same);

    other = copy;
    other.place.birth_ns = original.place.birth_ns;
    EXPECT_EQ(relation(other), Relation::same);
    other = backup; // into a folder that came with the machine's image
    other.place.birth_ns = original.place.birth_ns;
    EXPECT_EQ(claim(other, {8, 8}), Claim::original);
}

TEST_F(OwnershipTest, AnUpgradeAndAMoveSucceedTheOriginalButABackupOfThemDoesNot) {
    add(original, {8, 8});
    Lineage upgraded = copy;
    upgraded.place.system_id++;
    upgraded.place.timeline = 1;
    EXPECT_EQ(relation(upgraded), Relation::upgraded);
    EXPECT_EQ(relation(backup_of(upgraded)), Relation::clone);
    EXPECT_EQ(relation(promoted(backup_of(upgraded))), Relation::promoted);

    Lineage moved = backup;
    moved.place.address = original.place.address;
    EXPECT_EQ(relation(moved), Relation::moved);
    EXPECT_EQ(relation(backup_of(moved)), Relation::clone);
}

TEST_F(OwnershipTest, OnlyAPromotionSinceTheCopyAndWithNoTargetIsAFailover) {
    add(original, {8, 8});
    Lineage successor = promoted(backup);
    EXPECT_EQ(relation(successor), Relation::promoted);
    EXPECT_EQ(relation(backup_of(successor)), Relation::clone);
    successor.restored_timeline = 2;
    EXPECT_EQ(relation(successor), Relation::promoted);
    successor.restored_timeline = 3;
    EXPECT_EQ(relation(successor), Relation::clone);
    EXPECT_EQ(relation(promoted(successor)), Relation::clone);

    Lineage standby = backup;
    standby.is_standby = true;
    EXPECT_EQ(relation(standby), Relation::promoted);

    add(promoted(backup), {8, 8});
    EXPECT_EQ(relation(copy_of(promoted(backup))), Relation::clone);
}

TEST_F(OwnershipTest, WithNoNoteOnlyABaseBackupThatHasNotFailedOverIsDoubted) {
    EXPECT_EQ(claim(copy, {8, 8}), Claim::own);
    EXPECT_EQ(claim(promoted(backup), {8, 8}), Claim::own);
    EXPECT_EQ(load(backup).add({8, 8}, true).claim, Claim::own);
    EXPECT_EQ(add(backup, {8, 8}), Claim::presumed);
    EXPECT_EQ(add(backup, {9, 9}), Claim::own);
    EXPECT_EQ(add(backup, {8, 8}), Claim::presumed);
}

TEST_F(OwnershipTest, ANoteForOneDatabaseSaysNothingOfAnother) {
    add(original, {8, 8, 1});
    EXPECT_EQ(add(backup, {9, 9, 1}), Claim::own);
    EXPECT_EQ(add(backup, {20, 20, 2}), Claim::presumed);
    EXPECT_EQ(add(backup, {9, 9, 3}), Claim::own);
    EXPECT_EQ(add(backup, {8, 8, 3}), Claim::original);
}

TEST_F(OwnershipTest, TheFirstFormatOpensAndRefusesOnlyABaseBackupThatHasNeverIssued) {
    std::ofstream(path + "/owners") << "snowflake owners 1\n8 8 10 1000\n";
    EXPECT_EQ(claim(original, {8, 8}), Claim::own);
    EXPECT_EQ(claim(copy, {8, 8}), Claim::inherited);
    EXPECT_EQ(claim(promoted(backup), {8, 8}), Claim::inherited);
    EXPECT_EQ(claim(backup, {8, 8}), Claim::original);

    std::ofstream(path + "/owners", std::ios::app) << "8 8 11 1001\n";
    EXPECT_EQ(add(backup, {8, 8}), Claim::inherited);
    EXPECT_EQ(claim(copy_of(backup), {8, 8}), Claim::original);
}

TEST_F(OwnershipTest, TheOldestNoteGivesWayButNotToTheSameIds) {
    constexpr Lineage longest{
        {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT32_MAX, UINT64_MAX, UINT64_MAX}};
    accept(longest);
    Ownership ownership = load(longest);
    for (int32_t i = 0; i < 300; i++)
        ownership.add({INT32_MAX - i, INT32_MAX - i, UINT32_MAX}, false);
    for (uint32_t database = 1; database < 300; database++)
        ownership.add({INT32_MAX - 299, INT32_MAX - 299, database}, false);
    ASSERT_FALSE(ownership.save(disk));

    const Lineage clone{{.inode = 1, .birth_ns = 1, .system_id = UINT64_MAX}};
    EXPECT_EQ(claim(clone, {INT32_MAX - 43, INT32_MAX, UINT32_MAX}), Claim::own);
    EXPECT_EQ(claim(clone, {INT32_MAX - 44, INT32_MAX, UINT32_MAX}), Claim::original);
}

TEST_F(OwnershipTest, AFileThatIsNotUnderstoodCastsDoubtOnEveryIdUntilAccepted) {
    for (const char *text :
         {"", "8 8 10 1000\n", "snowflake owners 1\n8 8 10 1000",
          "snowflake owners 1\n9 8 10 1000\n", "snowflake owners 2\n",
          "snowflake owners 2\n1 1 1 1 1 1\n8 8 10 1000 0 4\n", "snowflake owners 3\n"}) {
        std::ofstream(path + "/owners") << text;
        add(original, {3, 3});
        EXPECT_EQ(claim(original, {4, 4}), Claim::presumed) << text;
        accept(original);
        EXPECT_EQ(add(original, {3, 3}), Claim::own);
        EXPECT_EQ(claim(copy, {4, 4}), Claim::own);
    }
}

TEST_F(OwnershipTest, AMovedFolderIsTheSameAndACopiedOneIsNot) {
    namespace files = std::filesystem;
    const auto identify = [&](const char *name) {
        const FolderIdentity identity = identify_folder((path + name).c_str());
        return std::pair(identity.inode, identity.birth_ns);
    };
    files::create_directory(path + "/one");
    const auto before = identify("/one");
    files::rename(path + "/one", path + "/moved");
    files::copy(path + "/moved", path + "/one");
    EXPECT_EQ(identify("/moved"), before);
    EXPECT_NE(identify("/one"), before);
}

} // namespace
} // namespace snowflake::core
