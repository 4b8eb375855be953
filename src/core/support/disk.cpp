// The state folder on a real file system. Nothing here calls out of the core, so no longjmp can
// pass over a Descriptor.
#include "core/support/disk.hpp"

#include "core/support/system.hpp"

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace snowflake::core {
namespace {

DiskError failed_to(const char *operation) {
    return {operation, errno};
}

class Path {
public:
    Path(const char *folder, const char *name, const char *suffix = "") {
        // A path that is cut short here is still too long for the kernel, which reports it.
        (void)std::snprintf(text_.data(), text_.size(), "%s/%s%s", folder, name, suffix);
    }

    const char *c_str() const { return text_.data(); }

private:
    std::array<char, PATH_MAX + 1> text_{};
};

class Descriptor {
public:
    Descriptor(const Path &path, int flags, mode_t mode = 0)
        : number_(open(path.c_str(), flags | O_CLOEXEC, mode)) {}
    Descriptor(const Descriptor &) = delete;
    Descriptor &operator=(const Descriptor &) = delete;
    ~Descriptor() {
        if (is_open())
            close(number_);
    }

    bool is_open() const { return number_ >= 0; }
    int number() const { return number_; }

private:
    int number_;
};

DiskError write_at(const Descriptor &file, size_t offset, std::span<const uint8_t> bytes) {
    while (!bytes.empty()) {
        errno = ENOSPC; // what a write of nothing means
        const ssize_t written =
            pwrite(file.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return failed_to("write");
        bytes = bytes.subspan(static_cast<size_t>(written));
        offset += static_cast<size_t>(written);
    }
    return {};
}

DiskError sync_data(const Descriptor &file) {
    return flush_file(file.number()) ? DiskError{} : failed_to("sync");
}

DiskError sync_folder(const Path &path) {
    const Descriptor folder(path, O_RDONLY | O_DIRECTORY);
    // EINVAL: this file system has no way to sync a folder, and no need.
    if (!folder.is_open() || (!flush_folder(folder.number()) && errno != EINVAL))
        return failed_to("sync the directory of");
    return {};
}

DiskError write_new(const Path &path, mode_t mode, std::span<const uint8_t> bytes) {
    const Descriptor file(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    if (!file.is_open())
        return failed_to("create");
    if (const DiskError error = write_at(file, 0, bytes))
        return error;
    return sync_data(file);
}

} // namespace

DiskError PosixDisk::read(const char *name, std::span<uint8_t> into, size_t &size) {
    size = 0;
    const Descriptor file(Path(folder_, name), O_RDONLY);
    if (!file.is_open())
        return failed_to("open");
    while (size < into.size()) {
        const ssize_t got = ::read(file.number(), into.data() + size, into.size() - size);
        if (got == 0)
            break;
        if (got > 0)
            size += static_cast<size_t>(got);
        else if (errno != EINTR)
            return failed_to("read");
    }
    return {};
}

DiskError PosixDisk::overwrite(const char *name, size_t offset, std::span<const uint8_t> bytes,
                               Sync sync) {
    const Descriptor file(Path(folder_, name), O_WRONLY);
    if (!file.is_open())
        return failed_to("open");
    if (const DiskError error = write_at(file, offset, bytes))
        return error;
    return sync == Sync::yes ? sync_data(file) : DiskError{};
}

DiskError PosixDisk::replace(const char *name, std::span<const uint8_t> bytes) {
    if (mkdir(folder_, folder_mode_) != 0 && errno != EEXIST)
        return failed_to("create the directory of");

    const Path draft(folder_, name, ".tmp");
    DiskError error = write_new(draft, file_mode_, bytes);
    if (!error && std::rename(draft.c_str(), Path(folder_, name).c_str()) != 0)
        error = failed_to("replace");
    if (!error)
        error = sync_folder(Path(folder_, "."));
    if (error) {
        unlink(draft.c_str());
        return error;
    }

    // Even a folder that was there may have been made by a call that then crashed. If its parent is
    // closed to us, though, someone else made it.
    error = sync_folder(Path(folder_, ".."));
    return error.error_number == EACCES ? DiskError{} : error;
}

FolderIdentity identify_folder(const char *path) {
    struct stat status {};
    if (stat(path, &status) != 0)
        return {};
    return {static_cast<uint64_t>(status.st_dev), status.st_ino, birth_of(path)};
}

} // namespace snowflake::core
