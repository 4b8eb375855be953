// Which data directory has used which worker ids.
#include "core/generator/ownership.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cinttypes>
#include <cstdio>
#include <fcntl.h>
#include <sys/stat.h>

namespace snowflake::core {
namespace {

constexpr std::string_view heading = "snowflake owners 1\n";

// Stands for whoever may have used the ids, where a file could not be understood.
constexpr FolderIdentity unknown_folder{.inode = UINT64_MAX};

// Reads a number and the character that must follow it.
template <typename Number>
bool take(std::string_view &text, Number &number, char ending) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    if (error != std::errc{} || !text.starts_with(ending))
        return false;
    text.remove_prefix(1);
    return true;
}

} // namespace

// The device's number is left out, since it can change at a reboot.
FolderIdentity identify_folder(const char *path) {
    struct stat status {};
    FolderIdentity identity{stat(path, &status) == 0 ? status.st_ino : 0};
#ifdef STATX_BTIME
    struct statx extended {};
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &extended) == 0 &&
        (extended.stx_mask & STATX_BTIME) != 0)
        identity.birth_ns = static_cast<uint64_t>(extended.stx_btime.tv_sec) * 1'000'000'000 +
                            extended.stx_btime.tv_nsec;
#endif
    return identity;
}

DiskError Ownership::load(Disk &disk) {
    std::array<uint8_t, max_file_size> bytes{};
    size_t size = 0;
    count_ = 0;
    if (const DiskError error = disk.read(ownership_file_name, bytes, size))
        return error.error_number == ENOENT ? DiskError{} : error;
    if (!parse({reinterpret_cast<const char *>(bytes.data()), size})) {
        notes_[0] = {0, INT32_MAX, unknown_folder};
        count_ = 1;
    }
    return {};
}

bool Ownership::parse(std::string_view text) {
    if (!text.starts_with(heading))
        return false;
    for (text.remove_prefix(heading.size()); !text.empty();) {
        Note note;
        if (count_ == max_notes || !take(text, note.first, ' ') || !take(text, note.last, ' ') ||
            !take(text, note.user.inode, ' ') || !take(text, note.user.birth_ns, '\n') ||
            note.first < 0 || note.last < note.first)
            return false;
        notes_[count_++] = note;
    }
    return true;
}

DiskError Ownership::save(Disk &disk) const {
    std::array<char, max_file_size> text{};
    size_t size = heading.copy(text.data(), heading.size());
    for (const Note &note : notes())
        size += static_cast<size_t>(std::snprintf(
            &text[size], text.size() - size, "%" PRId32 " %" PRId32 " %" PRIu64 " %" PRIu64 "\n",
            note.first, note.last, note.user.inode, note.user.birth_ns));
    return disk.replace(ownership_file_name,
                        {reinterpret_cast<const uint8_t *>(text.data()), size});
}

std::optional<int32_t> Ownership::first_copied(int32_t first, int32_t last,
                                               const FolderIdentity &ours) const {
    std::optional<int32_t> lowest;
    for (const Note &note : notes())
        if (!note.user.matches(ours) && note.first <= last && note.last >= first)
            lowest = std::min(lowest.value_or(last), std::max(first, note.first));
    return lowest;
}

bool Ownership::add(int32_t first, int32_t last, const FolderIdentity &ours) {
    const auto covers = [&](const Note &note) {
        return note.user.matches(ours) && note.first <= first && note.last >= last;
    };
    if (std::ranges::any_of(notes(), covers))
        return false;

    // Our notes that touch the new one become part of it.
    Note added{first, last, ours};
    size_t kept = 0;
    for (const Note &note : notes()) {
        if (note.user.matches(ours) && note.first - 1 <= last && note.last >= first - 1)
            added = {std::min(added.first, note.first), std::max(added.last, note.last), ours};
        else
            notes_[kept++] = note;
    }
    if (kept == max_notes)
        std::shift_left(notes_.begin(), notes_.begin() + static_cast<ptrdiff_t>(kept--), 1);
    notes_[kept] = added;
    count_ = kept + 1;
    return true;
}

void Ownership::accept(const FolderIdentity &ours) {
    size_t kept = 0;
    for (const Note &note : notes())
        if (!note.user.matches(unknown_folder))
            notes_[kept++] = {note.first, note.last, ours};
    count_ = kept;
}

} // namespace snowflake::core
