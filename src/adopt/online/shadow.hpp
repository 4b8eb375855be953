// A table's shadow: a copy with wide columns, whose files will take the place of the table's.
//
// A trigger reports each version of a row that the table gains or loses. It applies the change to
// the shadow if it can, and otherwise writes the whole row to a log. Rows are told apart only by
// their contents, so a table needs no key, and changes may be applied in any order. At any moment:
//
//     the table = the shadow + the log's gains - the log's losses
//
// While the copy is under way, that holds for the pages that have been copied.
//
// The shadow and the log are materialized views with no query, marked as not populated. So no
// statement reads or writes them, and no publication takes them in. Their schema, pg_snowflake, is
// open to no one, and pg_dump passes over it because of its name. They belong to the table's owner,
// as whom the run calls their indexes' functions, and they are dropped with the trigger.
#pragma once

#include "adopt/online/compat.hpp"

namespace snowflake::pg::online {

struct Shadow {
    Relation table;
    Relation copy;
    Relation log;
    const Trigger *trigger;
};

// What was so when the trigger was made. These are its arguments.
enum class Fact : std::uint8_t { file, pages, transaction };
inline uint32 fact(const Trigger &trigger, Fact which) {
    return strtoul(trigger.tgargs[static_cast<int>(which)], nullptr, 10);
}

// A part of a table's shadow, or InvalidOid: "shadow", "log", the log's index "places", or the
// index "finder", by which a row is found in the shadow.
Oid find_part(Oid table, const char *part);
char *part_name(Oid table, const char *part);
// The part that stands for one of the table's indexes, until that is dropped or built again.
char *index_part(Oid index);
// The shadow's indexes that no longer stand for any.
List *orphaned_indexes(const Shadow &shadow);
// Keeps every role from reading a part.
void conceal(Oid part);

// Opens a table, which must be the caller's.
Relation open_own_table(Oid table, LOCKMODE mode);
// Opens a table and its shadow, and fails unless the shadow is current. Only one transaction at a
// time can have it open in this way.
Shadow open_shadow(Oid table, LOCKMODE table_mode);
void close_shadow(const Shadow &shadow);
void drop_shadow(Relation table);

// Whether the table has the file and the columns that it had. Once false, this stays false.
bool is_same_storage(Relation table, const Trigger &trigger, Relation log);
bool is_same_column(const FormData_pg_attribute &one, const FormData_pg_attribute &other);
bool is_same_options(Datum one, Datum other);
// Raises the error at which the program plans again.
[[noreturn]] void report_change(Relation table);

// Code that belongs to a table runs as its owner, in a search path that the caller has not chosen.
// Its changes to settings are undone.
struct Owner {
    Oid caller = InvalidOid;
    int callers_context = 0;
    int settings_level = NewGUCNestLevel();

    explicit Owner(Relation table) {
        GetUserIdAndSecContext(&caller, &callers_context);
        SetUserIdAndSecContext(table->rd_rel->relowner,
                               callers_context | SECURITY_RESTRICTED_OPERATION);
        set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
                          GUC_ACTION_SAVE, true, 0, false);
    }
    void leave() const {
        AtEOXact_GUC(false, settings_level);
        SetUserIdAndSecContext(caller, callers_context);
    }
};

// These take the text of CREATE INDEX, and ignore the table that it names.
IndexStmt *read_index(Oid on, const char *definition);
void define_index(Oid on, const char *name, const char *definition, Oid tablespace);

// Fills a slot of the shadow or of the log from a row of the table, or from an entry of the log.
void convert(TupleTableSlot *from, TupleTableSlot *to, int count);

// The log holds one bookmark, which each transaction that copies or replays rows writes anew.
struct Bookmark {
    BlockNumber next_page; // of the table, to copy
    TransactionId writer;
    ItemPointerData row;
};
std::optional<Bookmark> read_bookmark(const Shadow &shadow);
void write_bookmark(const Shadow &shadow, BlockNumber next_page);
bool is_copied(const Shadow &shadow);

// Whether every snapshot, here or on a standby, sees in the shadow just what it sees in the table.
bool settle(const Shadow &shadow);

} // namespace snowflake::pg::online
