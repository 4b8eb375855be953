// The first include of every file in src/pg: PostgreSQL's basics.
#pragma once

// The standard library goes first, because port.h redefines names such as snprintf.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// We build with hidden visibility. Before 16, PostgreSQL leaves this macro empty on Unix.
#define PGDLLEXPORT __attribute__((visibility("default")))

extern "C" {
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
}

#if PG_VERSION_NUM < 140000
#error "snowflake needs PostgreSQL 14 or later"
#endif

// What a trigger or a support function returns for "nothing". From 19, PointerGetDatum() does not
// take nullptr.
inline constexpr Datum null_pointer_datum = 0;

// Begins the definition of a function that SQL calls.
#define SQL_FUNCTION(name)                                                                         \
    extern "C" {                                                                                   \
    PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);                                                      \
    PG_FUNCTION_INFO_V1(name);                                                                     \
    }                                                                                              \
    extern "C" Datum name([[maybe_unused]] PG_FUNCTION_ARGS)
