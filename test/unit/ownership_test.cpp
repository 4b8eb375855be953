// How a data directory knows that it is a copy.
#include "core/generator/ownership.hpp"

#include "support/temporary_folder.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace snowflake::core {
namespace {

constexpr FolderIdentity original{10, 1000};
constexpr FolderIdentity copy{11, 2000};

class OwnershipTest : public testing::Test {
protected:
    // Each step goes through the file.
    void add(int32_t first, int32_t last, const FolderIdentity &user) {
        Ownership ownership = load();
        ownership.add(first, last, user);
        ASSERT_FALSE(ownership.save(disk));
    }

    void accept(const FolderIdentity &user) {
        Ownership ownership = load();
        ownership.accept(user);
        ASSERT_FALSE(ownership.save(disk));
    }

    Ownership load() {
        Ownership ownership;
        EXPECT_FALSE(ownership.load(disk));
        return ownership;
    }

    test::TemporaryFolder folder;
    std::string path = folder.path();
    PosixDisk disk{path.c_str(), 0600, 0700};
};

TEST_F(OwnershipTest, AFolderWithNoNoteIsAnOriginal) {
    EXPECT_FALSE(load().first_copied(0, 1023, copy));
}

TEST_F(OwnershipTest, ACopyMustKeepClearOfTheWholeRange) {
    add(8, 15, original);
    EXPECT_FALSE(load().first_copied(8, 15, original));
    EXPECT_EQ(load().first_copied(15, 22, copy), 15);
    EXPECT_EQ(load().first_copied(1, 8, copy), 8);
    EXPECT_FALSE(load().first_copied(0, 7, copy));
    EXPECT_FALSE(load().first_copied(16, 23, copy));
}

TEST_F(OwnershipTest, UsingAnIdDoesNotMakeItOursButAcceptingDoes) {
    add(8, 8, original);
    add(8, 9, copy);
    EXPECT_EQ(load().first_copied(8, 9, copy), 8);
    accept(copy);
    EXPECT_FALSE(load().first_copied(8, 9, copy));
    EXPECT_EQ(load().first_copied(8, 8, original), 8);
}

TEST_F(OwnershipTest, NeighbouringIdsShareANoteAndTheOldestNoteGivesWay) {
    Ownership ownership;
    for (int32_t id = 0; id < 1000; id++)
        EXPECT_TRUE(ownership.add(id, id, original));
    EXPECT_FALSE(ownership.add(5, 900, original));
    EXPECT_EQ(ownership.first_copied(0, 0, copy), 0);

    const FolderIdentity longest{UINT64_MAX - 1, UINT64_MAX};
    for (int32_t i = 0; i < 300; i++)
        ownership.add(INT32_MAX - 2 * i, INT32_MAX - 2 * i, longest);
    ASSERT_FALSE(ownership.save(disk));
    EXPECT_FALSE(load().first_copied(0, 999, copy));
    EXPECT_EQ(load().first_copied(0, INT32_MAX, copy), INT32_MAX - 2 * 299);
}

TEST_F(OwnershipTest, AFileThatIsNotUnderstoodCastsDoubtOnEveryIdUntilAccepted) {
    for (const char *text : {"", "8 8 10 1000\n", "snowflake owners 1\n8 8 10 1000",
                             "snowflake owners 1\n9 8 10 1000\n", "snowflake owners 2\n"}) {
        std::ofstream(path + "/owners") << text;
        add(3, 3, original);
        EXPECT_EQ(load().first_copied(3, 3, original), 3) << text;
        accept(original);
        EXPECT_FALSE(load().first_copied(3, 3, original));
        EXPECT_FALSE(load().first_copied(4, 4, copy));
    }
}

TEST_F(OwnershipTest, AMovedFolderIsTheSameAndACopiedOneIsNot) {
    namespace files = std::filesystem;
    files::create_directory(path + "/one");
    const FolderIdentity before = identify_folder((path + "/one").c_str());
    files::rename(path + "/one", path + "/moved");
    files::copy(path + "/moved", path + "/one");
    EXPECT_TRUE(identify_folder((path + "/moved").c_str()).matches(before));
    EXPECT_FALSE(identify_folder((path + "/one").c_str()).matches(before));

    EXPECT_FALSE(original.matches({original.inode, original.birth_ns + 1}));
    EXPECT_TRUE(original.matches({original.inode, 0}));
}

} // namespace
} // namespace snowflake::core
