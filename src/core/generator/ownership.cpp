// Which data directory has which worker ids.
#include "core/generator/ownership.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>

namespace snowflake::core {
namespace {

constexpr std::string_view heading = "snowflake owners 2\n";
constexpr std::string_view first_heading = "snowflake owners 1\n";

// Reads as many numbers as it is given, which must fill a line.
template <typename Number, typename... Others>
bool take_line(std::string_view &text, Number &number, Others &...others) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    if (error != std::errc{} || !text.starts_with(sizeof...(others) > 0 ? ' ' : '\n'))
        return false;
    text.remove_prefix(1);
    if constexpr (sizeof...(others) > 0)
        return take_line(text, others...);
    return true;
}

// Returns the end of the line.
template <typename... Numbers>
char *put_line(char *next, Numbers... numbers) {
    constexpr int most_digits = 20;
    for (const uint64_t number : {static_cast<uint64_t>(numbers)...}) {
        next = std::to_chars(next, next + most_digits, number).ptr;
        *next++ = ' ';
    }
    next[-1] = '\n';
    return next;
}

bool covers(const IdSetting &outer, const IdSetting &inner) {
    return outer.first <= inner.first && outer.last >= inner.last;
}

} // namespace

DiskError Ownership::load(Disk &disk) {
    std::array<uint8_t, max_file_size> bytes{};
    size_t size = 0;
    const DiskError error = disk.read(ownership_file_name, bytes, size);
    if (error && error.error_number != ENOENT)
        return error;
    if (!error && !parse({reinterpret_cast<const char *>(bytes.data()), size})) {
        notes_[0] = {.ids = {0, INT32_MAX}, .claim = Claim::presumed};
        count_ = 1;
        written_at_.reset();
    }

    relation_ = judge();
    changed_ = written_at_ != ours_.place;
    // The first two claims depend on who reads them. The others stay until the copy is accepted.
    for (Note &note : notes()) {
        if (note.claim >= Claim::presumed)
            continue;
        note.claim = is_ours(note.inode, note.birth_ns) ? Claim::own : Claim::inherited;
        if (relation_ == Relation::clone)
            note.claim = Claim::original;
    }
    return {};
}

bool Ownership::parse(std::string_view text) {
    const bool is_first_format = text.starts_with(first_heading);
    if (!is_first_format && !text.starts_with(heading))
        return false;
    text.remove_prefix(heading.size());
    if (!is_first_format) {
        auto &[inode, birth_ns, system_id, timeline, address, backup_lsn] = written_at_.emplace();
        if (!take_line(text, inode, birth_ns, system_id, timeline, address, backup_lsn))
            return false;
    }
    while (!text.empty() && count_ < max_notes) {
        auto &[ids, inode, birth_ns, claim] = notes_[count_++];
        uint8_t number = 0;
        const bool is_whole =
            is_first_format
                ? take_line(text, ids.first, ids.last, inode, birth_ns)
                : take_line(text, ids.first, ids.last, inode, birth_ns, ids.database, number);
        claim = static_cast<Claim>(number);
        if (!is_whole || ids.first < 0 || ids.last < ids.first || claim > Claim::original)
            return false;
    }
    return text.empty();
}

DiskError Ownership::save(Disk &disk) const {
    if (!changed_)
        return {};
    std::array<char, max_file_size> text{};
    const Place &here = ours_.place;
    char *end = put_line(std::ranges::copy(heading, text.data()).out, here.inode, here.birth_ns,
                         here.system_id, here.timeline, here.address, here.backup_lsn);
    for (const auto &[ids, inode, birth_ns, claim] : notes())
        end = put_line(end, ids.first, ids.last, inode, birth_ns, ids.database, claim);
    return disk.replace(ownership_file_name, {reinterpret_cast<const uint8_t *>(text.data()),
                                              static_cast<size_t>(end - text.data())});
}

// Inodes change under overlayfs, and the roots of volumes share one. So births count, where known.
bool Ownership::is_ours(uint64_t inode, uint64_t birth_ns) const {
    const Place &here = ours_.place;
    return birth_ns != 0 && here.birth_ns != 0 ? birth_ns == here.birth_ns : inode == here.inode;
}

// Nothing here can prove that an original is gone. These are the cases in which it nearly always
// is.
Relation Ownership::judge() const {
    const Place &here = ours_.place;
    const bool is_from_backup = here.backup_lsn != 0;
    uint32_t copied_on = ours_.backup_timeline; // the latest timeline that the original was on

    if (written_at_) {
        // Machines that are made from one image have empty folders that look alike.
        const bool is_new_backup = is_from_backup && here.backup_lsn != written_at_->backup_lsn;
        if (is_ours(written_at_->inode, written_at_->birth_ns) && !is_new_backup)
            return Relation::same;
        if (written_at_->system_id != here.system_id && !is_from_backup)
            return Relation::upgraded;
        if (written_at_->address == here.address)
            return Relation::moved;
        if (written_at_->system_id == here.system_id)
            copied_on = std::max(copied_on, written_at_->timeline);
    } else if (!is_from_backup || std::ranges::any_of(notes(), [&](const Note &note) {
                   return is_ours(note.inode, note.birth_ns);
               })) {
        return Relation::same;
    }

    const bool has_left_it = here.timeline + (ours_.is_standby ? 1 : 0) > copied_on;
    return has_left_it && ours_.restored_timeline < copied_on ? Relation::promoted
                                                              : Relation::clone;
}

// A clone may use ids that its original does not have. But a worker id can be set without the
// library's knowledge, so only a note of other ids, for this database, shows that these are new.
bool Ownership::is_in_doubt(const IdSetting &ids) const {
    bool is_clone = relation_ == Relation::clone;
    for (const Note &note : notes()) {
        if (note.ids.database == 0 || note.ids.database == ids.database || covers(note.ids, ids))
            return false;
        is_clone |= note.claim >= Claim::presumed;
    }
    return is_clone;
}

Finding Ownership::add(const IdSetting &ids, bool have_issued) {
    Finding found{.worker_id = ids.first};
    bool is_noted = false;
    for (const Note &note : notes()) {
        const int32_t lowest = std::max(ids.first, note.ids.first);
        if (lowest <= std::min(ids.last, note.ids.last) &&
            (note.claim > found.claim || (note.claim == found.claim && lowest < found.worker_id)))
            found = {note.claim, lowest};
        // Many databases that share their ids must not push each other's notes out.
        is_noted |= covers(note.ids, ids) && (note.ids.database == 0 || count_ == max_notes ||
                                              note.ids.database == ids.database);
    }
    if (is_noted)
        return found;

    // Ids that have issued without a note did so under a registry, or under release 0.1.0.
    const Claim claim = !have_issued && is_in_doubt(ids) ? Claim::presumed : Claim::own;
    if (count_ == max_notes)
        std::shift_left(notes_.begin(), notes_.begin() + static_cast<ptrdiff_t>(count_--), 1);
    notes_[count_++] = {ids, ours_.place.inode, ours_.place.birth_ns, claim};
    changed_ = true;
    return claim > found.claim ? Finding{claim, ids.first} : found;
}

void Ownership::accept() {
    const auto stands_for_garble = [](const Note &note) {
        return covers(note.ids, {0, INT32_MAX});
    };
    const std::span<Note> all = notes();
    count_ = static_cast<size_t>(std::remove_if(all.begin(), all.end(), stands_for_garble) -
                                 all.begin());
    for (Note &note : notes())
        note = {note.ids, ours_.place.inode, ours_.place.birth_ns};
    changed_ = true;
}

} // namespace snowflake::core
