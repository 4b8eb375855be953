// The server tells no one when an ordinary sequence gives a number. To learn which came last, we
// take a number from a sequence of our own, the marker, along with each ID. If the server's lastval
// is still that number, the ID came last. The marker has a cache, so this seldom writes.
#include "adopt/sequences/last_keys.hpp"

#include "pg/base/internal_schema.hpp"

extern "C" {
#include "catalog/pg_authid_d.h"
#include "commands/sequence.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
}

namespace snowflake::pg {
namespace {

struct LastKey {
    int64 group;
    int64 value;
};

HTAB *last_keys = nullptr;

// The latest of them, and the marker's number that went with it.
LastKey *latest = nullptr;
int64 latest_mark = 0;

LastKey *enter(int64 group) {
    if (last_keys == nullptr) {
        HASHCTL sizes{};
        sizes.keysize = sizeof(int64);
        sizes.entrysize = sizeof(LastKey);
        last_keys = hash_create("snowflake last keys", 16, &sizes, HASH_ELEM | HASH_BLOBS);
    }
    return static_cast<LastKey *>(hash_search(last_keys, &group, HASH_ENTER, nullptr));
}

} // namespace

KeyIssuer::KeyIssuer(const ParkedSequence &sequence)
    : group_(sequence.group()), marker_(get_relname_relid("last_key_marker", internal_schema())) {}

void KeyIssuer::note(int64 id) const {
    latest_mark = nextval_internal(marker_, false);
    if (latest == nullptr || latest->group != group_)
        latest = enter(group_);
    latest->value = id;
}

std::optional<int64> last_key(const ParkedSequence &sequence) {
    const int64 group = sequence.group();
    const void *found =
        last_keys != nullptr ? hash_search(last_keys, &group, HASH_FIND, nullptr) : nullptr;
    if (found == nullptr)
        return std::nullopt;
    return static_cast<const LastKey *>(found)->value;
}

void set_last_key(const ParkedSequence &sequence, int64 value) {
    enter(sequence.group())->value = value;
}

int64 last_key_or_number() {
    if (latest != nullptr) {
        // No role is granted the marker, so that its number never passes for a key.
        Oid user = InvalidOid;
        int flags = 0;
        GetUserIdAndSecContext(&user, &flags);
        SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, flags | SECURITY_LOCAL_USERID_CHANGE);
        const int64 number = DatumGetInt64(OidFunctionCall0(F_LASTVAL));
        SetUserIdAndSecContext(user, flags);
        if (number == latest_mark)
            return latest->value;
    }
    return DatumGetInt64(OidFunctionCall0(F_LASTVAL));
}

void forget_last_keys() {
    hash_destroy(last_keys);
    last_keys = nullptr;
    latest = nullptr;
}

} // namespace snowflake::pg
