// Each call that differs by system, once for macOS and once for Linux.
#include "core/support/system.hpp"

#include "core/support/disk.hpp"

#include <array>
#include <fcntl.h>
#include <string_view>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/stat.h>
#include <sys/sysctl.h>
#else
#include <sys/mman.h>
#include <sys/syscall.h>
#endif

namespace snowflake::core {
namespace {

constexpr size_t uuid_length = 36;

[[maybe_unused]] uint64_t to_ns(int64_t seconds, int64_t nanoseconds) {
    return static_cast<uint64_t>(seconds) * 1'000'000'000 + static_cast<uint64_t>(nanoseconds);
}

} // namespace

#ifdef __APPLE__

const clockid_t boot_clock = CLOCK_MONOTONIC;

bool kernel_keeps_time_by_counter() {
    return false;
}

std::string boot_id() {
    std::array<char, uuid_length + 1> text{};
    size_t size = text.size();
    if (sysctlbyname("kern.bootsessionuuid", text.data(), &size, nullptr, 0) != 0)
        return {};
    return text.data();
}

// Here a program can set the time of birth, and the Finder gives a copy its original's. But APFS
// does not reuse inodes, so the sum of the two still differs.
uint64_t birth_of(const char *path) {
    struct stat status {};
    if (stat(path, &status) != 0)
        return 0;
    return to_ns(status.st_birthtimespec.tv_sec, status.st_birthtimespec.tv_nsec) + status.st_ino;
}

// fsync() stops at the drive's cache.
bool flush_file(int descriptor) {
    return fcntl(descriptor, F_FULLFSYNC) == 0;
}

bool flush_folder(int descriptor) {
    return flush_file(descriptor);
}

// There is no need: macOS has neither _Fork() nor clone(), and fork() runs the atfork handlers.
void *map_wiped_on_fork(size_t /*size*/) {
    return nullptr;
}

#else

namespace {

// As much of the kernel's one-line file as fits. Empty if it cannot be read.
std::string_view read_setting(const char *folder, const char *name, std::span<uint8_t> into) {
    size_t size = 0;
    if (PosixDisk(folder, 0, 0).read(name, into, size))
        return {};
    return {reinterpret_cast<const char *>(into.data()), size};
}

} // namespace

const clockid_t boot_clock = CLOCK_BOOTTIME;

bool kernel_keeps_time_by_counter() {
    std::array<uint8_t, 16> name{};
    return read_setting("/sys/devices/system/clocksource/clocksource0", "current_clocksource",
                        name) == "tsc\n";
}

std::string boot_id() {
    std::array<uint8_t, uuid_length> text{};
    return std::string{read_setting("/proc/sys/kernel/random", "boot_id", text)};
}

// musl has had statx() and its struct only since 1.2.5, so we call the kernel ourselves.
uint64_t birth_of([[maybe_unused]] const char *path) {
#ifdef SYS_statx
    constexpr uint32_t birth_time = 0x800; // STATX_BTIME
    struct {
        uint32_t mask;
        std::array<uint8_t, 76> before;
        int64_t birth_seconds;
        uint32_t birth_nanoseconds;
        std::array<uint8_t, 164> after;
    } status{};
    static_assert(sizeof status == 256);
    if (syscall(SYS_statx, AT_FDCWD, path, 0, birth_time, &status) == 0 &&
        (status.mask & birth_time) != 0)
        return to_ns(status.birth_seconds, status.birth_nanoseconds);
#endif
    return 0;
}

bool flush_file(int descriptor) {
    return fdatasync(descriptor) == 0;
}

bool flush_folder(int descriptor) {
    return fsync(descriptor) == 0;
}

void *map_wiped_on_fork([[maybe_unused]] size_t size) {
#ifdef MADV_WIPEONFORK
    void *page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED && madvise(page, size, MADV_WIPEONFORK) == 0)
        return page;
#endif
    return nullptr;
}

#endif

} // namespace snowflake::core
