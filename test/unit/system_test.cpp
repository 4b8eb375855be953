// What the system tells us is what it tells its own tools. State files hold these values.
#include "core/support/system.hpp"
#include "support/temporary_folder.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cerrno>
#include <cstdio>

namespace snowflake::core {
namespace {

std::string first_line_of(const std::string &command) {
    std::array<char, 100> line{};
    FILE *output = popen(command.c_str(), "r"); // NOLINT(cert-env33-c)
    EXPECT_NE(std::fgets(line.data(), line.size(), output), nullptr);
    EXPECT_EQ(pclose(output), 0);
    const std::string text = line.data();
    return text.substr(0, text.find('\n'));
}

TEST(System, TheBootIdIsTheKernels) {
#ifdef __APPLE__
    EXPECT_EQ(boot_id(), first_line_of("sysctl -n kern.bootsessionuuid"));
#else
    EXPECT_EQ(boot_id(), first_line_of("cat /proc/sys/kernel/random/boot_id"));
#endif
}

#ifdef __linux__
TEST(System, ABirthIsTheOneThatStatPrints) {
    const test::TemporaryFolder folder;
    std::string digits = first_line_of("stat --format=%.9W '" + folder.path().string() + "'");
    std::erase(digits, '.');
    EXPECT_EQ(birth_of(folder.path().c_str()), std::stoull(digits));
    EXPECT_EQ(birth_of((folder.path() / "missing").c_str()), 0);
}
#endif

TEST(System, AFlushThatFailsSaysWhy) {
    for (const auto flush : {flush_file, flush_folder}) {
        errno = 0;
        EXPECT_FALSE(flush(-1));
        EXPECT_EQ(errno, EBADF);
    }
}

} // namespace
} // namespace snowflake::core
