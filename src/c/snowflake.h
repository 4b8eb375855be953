/* Snowflake IDs for C, and for any language that can call it. The manual is docs/c-library.md.
 *
 * A function that returns an int returns 0, or one of the errors below. After an error it has left
 * its results untouched, and snowflake_last_error() explains. A null pointer is
 * SNOWFLAKE_BAD_ARGUMENT, except where a comment allows one.
 *
 * The ABI is stable: later releases only add functions, options, counters and errors.
 */
#ifndef SNOWFLAKE_H
#define SNOWFLAKE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SNOWFLAKE_OK = 0,
    SNOWFLAKE_BAD_ARGUMENT = 1,
    SNOWFLAKE_CLOCK_BEHIND = 2,  /* this ends by itself when the clock catches up */
    SNOWFLAKE_CLOCK_LEAPT = 3,   /* further than max_clock_leap */
    SNOWFLAKE_OUTSIDE_LIFE = 4,  /* the time is not between the layout's first hour and its end */
    SNOWFLAKE_WORKER_IN_USE = 5, /* another process has this worker id and this state folder */
    SNOWFLAKE_NO_WORKER_ID = 6,  /* the registry granted none within 5 s */
    SNOWFLAKE_FORKED = 7,        /* the generator belongs to the parent process */
    SNOWFLAKE_FILE_ERROR = 8,
    SNOWFLAKE_DAMAGED_FILE = 9,
    SNOWFLAKE_NO_MEMORY = 10,
    SNOWFLAKE_SYSTEM_ERROR = 11 /* anything else, such as a thread that could not be started */
};

/* What last went wrong in this thread, with the figures and the way out. It is never null, and
 * lasts until the thread's next error. */
const char *snowflake_last_error(void);

/* Such as "clock_behind". It is "unknown" for any other number. */
const char *snowflake_error_name(int error);

/* Layouts. Wherever one is passed in, NULL means the preset "default". */

typedef struct snowflake_layout snowflake_layout;

typedef struct snowflake_fields {
    int64_t unix_us;
    int32_t worker_id; /* the whole field */
    int32_t sequence;
    int32_t datacenter_id; /* these two are -1 unless the layout has datacenter bits */
    int32_t worker_in_dc;
} snowflake_fields;

/* The text is as in SQL: "js53", or "epoch=2024-01-01 worker_bits=8 sequence_bits=14". */
int snowflake_layout_open(const char *text, snowflake_layout **out);
void snowflake_layout_close(snowflake_layout *layout);

/* The text lasts as long as the layout. */
const char *snowflake_layout_text(const snowflake_layout *layout);

/* A number in the layout's first hour, such as a key from a sequence, is SNOWFLAKE_OUTSIDE_LIFE. */
int snowflake_decode(const snowflake_layout *layout, int64_t id, snowflake_fields *out);

/* The inverse of snowflake_decode(), for backfills. Nothing keeps its results from repeating. */
int snowflake_make(const snowflake_layout *layout, int64_t unix_us, int32_t worker_id,
                   int32_t sequence, int64_t *out);

/* The lowest ID at or after a time, and the highest at or before it. */
int snowflake_min_id(const snowflake_layout *layout, int64_t unix_us, int64_t *out);
int snowflake_max_id(const snowflake_layout *layout, int64_t unix_us, int64_t *out);

/* IDs as text. `size` counts the final null byte: base62 takes 12, and base32 takes 14. */

int snowflake_to_base62(int64_t id, char *out, size_t size);
int snowflake_from_base62(const char *text, int64_t *out);
int snowflake_to_base32(int64_t id, char *out, size_t size);
int snowflake_from_base32(const char *text, int64_t *out);

/* Generators. Any number of threads may use one at once, until it is closed. */

typedef struct snowflake_generator snowflake_generator;

/* As a worker id: the lowest free one in the registry that the options name. */
enum { SNOWFLAKE_ANY_WORKER_ID = -1 };

/* The folder is made if its parent exists. `options` is NULL, or pairs such as
 * "layout=js53 clock_tolerance=2s". Quote a value that has spaces. */
int snowflake_open(int32_t worker_id, const char *state_folder, const char *options,
                   snowflake_generator **out);

/* This gives a registry's worker id back. NULL is allowed. */
void snowflake_close(snowflake_generator *ids);

int snowflake_next(snowflake_generator *ids, int64_t *out);

/* Fills out[0] to out[count - 1], in rising order. */
int snowflake_next_many(snowflake_generator *ids, int64_t *out, size_t count);

/* The first of the generator's worker ids. With a registry it can change, if the process was cut
 * off for longer than the grace. */
int snowflake_worker_id(snowflake_generator *ids, int32_t *out);

/* The layout belongs to the generator: do not close it. */
int snowflake_generator_layout(snowflake_generator *ids, const snowflake_layout **out);

/* `name` is ids_issued, sequence_waits, clock_waits, clock_refusals, clock_leaps,
 * clock_switches or persists. */
int snowflake_counter(snowflake_generator *ids, const char *name, int64_t *out);

#ifdef __cplusplus
}
#endif

#endif
