// Where this data directory is, and what PostgreSQL's own files say of where it came from.
#include "pg/state/lineage.hpp"

#include "pg/base/compat.hpp"

#include <unistd.h>

extern "C" {
#include "access/xlog_internal.h"
#include "common/hashfn.h"
#include "storage/fd.h"
}

namespace snowflake::pg {
namespace {

// A missing file has no lines.
template <typename Visitor>
void for_each_line(const char *path, const Visitor &visit) {
    FILE *file = AllocateFile(path, "r");
    if (file == nullptr && errno == ENOENT)
        return;
    std::array<char, MAXPGPATH> line{};
    while (file != nullptr && fgets(line.data(), line.size(), file) != nullptr)
        visit(line.data());
    if (file == nullptr || ferror(file) != 0)
        ereport(ERROR, errcode_for_file_access(), errmsg("could not read file \"%s\": %m", path));
    FreeFile(file);
}

// A server that starts from a base backup, or after pg_rewind, keeps the label under this name.
void read_backup_label(core::Lineage &lineage) {
    for_each_line(BACKUP_LABEL_OLD, [&](const char *line) {
        uint32 high = 0;
        uint32 low = 0;
        // NOLINTNEXTLINE(cert-err34-c): as the server reads it
        if (sscanf(line, "START WAL LOCATION: %X/%X (file %08X", &high, &low,
                   &lineage.backup_timeline) == 3)
            lineage.place.backup_lsn = uint64{high} << 32 | low;
    });
}

// Each line of a history names an earlier timeline, and says where and why recovery left it.
TimeLineID last_restored_timeline(TimeLineID current) {
    std::array<char, MAXPGPATH> path{};
    TLHistoryFilePath(path.data(), current);
    TimeLineID restored = 0;
    for_each_line(path.data(), [&](const char *line) {
        if (strstr(line, "\tno recovery target specified") == nullptr)
            restored = std::max<TimeLineID>(restored, strtoul(line, nullptr, 10));
    });
    return restored;
}

bool has_recovery_target() {
    constexpr std::array targets{"recovery_target", "recovery_target_lsn", "recovery_target_name",
                                 "recovery_target_time", "recovery_target_xid"};
    return std::ranges::any_of(
        targets, [](const char *name) { return *GetConfigOption(name, false, false) != '\0'; });
}

} // namespace

std::array<char, 256> host_name() {
    std::array<char, 256> name{};
    if (gethostname(name.data(), name.size() - 1) != 0)
        ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("could not get the host name: %m"));
    return name;
}

core::Lineage read_lineage() {
    const bool is_standby = RecoveryInProgress();
    const TimeLineID timeline = compat::current_timeline();
    const core::FolderIdentity folder = core::identify_folder("."); // a backend works in it
    const std::string_view address = psprintf("%s:%s", host_name().data(), DataDir);

    core::Lineage lineage{
        .place = {folder.inode, folder.birth_ns, GetSystemIdentifier(), timeline,
                  hash_bytes_extended(reinterpret_cast<const unsigned char *>(address.data()),
                                      static_cast<int>(address.size()), 0)},
        .restored_timeline =
            is_standby && has_recovery_target() ? timeline : last_restored_timeline(timeline),
        .is_standby = is_standby};
    read_backup_label(lineage);
    return lineage;
}

} // namespace snowflake::pg
