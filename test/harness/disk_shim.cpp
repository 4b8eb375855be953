// A preloaded library that makes the writes or syncs under a folder named "snowflake" fail or hang,
// or else the writes that make a table or an index longer.
// The file SNOWFLAKE_TEST_DISK says which and how, and may change while the program runs.
#include "shim.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <string_view>

#include <sys/stat.h>
#include <sys/uio.h>

namespace {

// As in disk.py.
enum class Operation : int64_t {
    none,
    write,
    second_half_of_write,
    sync_file,
    sync_folder,
    grow_table
};

struct Fault {
    std::atomic<Operation> operation;
    std::atomic<int64_t> error_number; // with 0, the operation hangs until the fault ends
};

bool is_in(std::string_view folder, int descriptor) {
    std::array<char, 32> link{};
    std::array<char, PATH_MAX> target{};
    (void)std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
    return readlink(link.data(), target.data(), target.size() - 1) > 0 &&
           std::string_view(target.data()).find(folder) != std::string_view::npos;
}

const Fault &fault() {
    static auto *const mapped = map_controls<const Fault>("SNOWFLAKE_TEST_DISK");
    return *mapped;
}

bool is_struck(Operation operation, int descriptor) {
    return fault().operation == operation &&
           is_in(operation == Operation::grow_table ? "/data/base/" : "/data/snowflake",
                 descriptor);
}

// Sets errno. Like a real disk, a hanging one takes no notice of signals.
bool fails(Operation operation, int descriptor) {
    if (!is_struck(operation, descriptor))
        return false;
    const auto error_number = static_cast<int>(fault().error_number);
    while (error_number == 0 && fault().operation == operation)
        usleep(1000);
    errno = error_number;
    return error_number != 0;
}

bool lacks_room(int descriptor, off_t offset) {
    struct stat file {};
    return is_struck(Operation::grow_table, descriptor) && fstat(descriptor, &file) == 0 &&
           offset >= file.st_size && fails(Operation::grow_table, descriptor);
}

} // namespace

extern "C" ssize_t pwrite(int descriptor, const void *bytes, size_t size, off_t offset) {
    static auto *const write_at = original<ssize_t(int, const void *, size_t, off_t)>("pwrite");
    if (is_struck(Operation::second_half_of_write, descriptor))
        write_at(descriptor, bytes, size / 2, offset);
    if (fails(Operation::write, descriptor) || fails(Operation::second_half_of_write, descriptor) ||
        lacks_room(descriptor, offset))
        return -1;
    return write_at(descriptor, bytes, size, offset);
}

// PostgreSQL 16 and later make a table longer with these two as well.
extern "C" ssize_t pwritev(int descriptor, const iovec *parts, int count, off_t offset) {
    static auto *const write_at = original<ssize_t(int, const iovec *, int, off_t)>("pwritev");
    return lacks_room(descriptor, offset) ? -1 : write_at(descriptor, parts, count, offset);
}

extern "C" int posix_fallocate(int descriptor, off_t offset, off_t size) {
    static auto *const allocate = original<int(int, off_t, off_t)>("posix_fallocate");
    return lacks_room(descriptor, offset) ? errno : allocate(descriptor, offset, size);
}

extern "C" int fdatasync(int descriptor) {
    static auto *const sync_file = original<int(int)>("fdatasync");
    return fails(Operation::sync_file, descriptor) ? -1 : sync_file(descriptor);
}

extern "C" int fsync(int descriptor) {
    static auto *const sync_folder = original<int(int)>("fsync");
    return fails(Operation::sync_folder, descriptor) ? -1 : sync_folder(descriptor);
}
