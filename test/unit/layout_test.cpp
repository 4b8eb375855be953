// Layouts, and all that is computed from them: text, fields, time bounds and other forms.
#include <gmock/gmock.h>
#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
#include <rapidcheck/gtest.h>
#endif

#include <chrono>
#include <string>

#include "core/layout/id_text.hpp"
#include "core/layout/iso_time.hpp"
#include "core/layout/layout_check.hpp"
#include "core/layout/layout_presets.hpp"
#include "core/layout/layout_text.hpp"
#include "core/layout/time_bounds.hpp"
#include "core/layout/uuid.hpp"

namespace snowflake::core {
namespace {

using Kind = LayoutError::Kind;
using testing::HasSubstr;

#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
// Both ends are included, and come up often, as do their neighbours.
int64_t pick(int64_t min, int64_t max) {
    const auto random = [] { return *rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()); };
    const uint64_t choice = random() % 8;
    const uint64_t offset = (choice < 2 ? random() % 3 : random()) % (max - min + uint64_t{1});
    return choice == 0 ? max - static_cast<int64_t>(offset) : min + static_cast<int64_t>(offset);
}

Layout any_layout() {
    Layout layout;
    layout.epoch_ms = pick(first_iso_ms, last_iso_ms);
    const std::array ticks_us{us_per_ms, pick(1, UINT16_MAX), pick(1, UINT16_MAX) * us_per_ms,
                              pick(1, 1440) * 60'000 * us_per_ms};
    RC_ASSERT(!set_tick(layout, ticks_us.at(pick(0, 3))));
    layout.worker_bits = pick(0, max_field_bits);
    layout.datacenter_bits = pick(0, layout.worker_bits);
    layout.sequence_bits = pick(0, max_field_bits);
    layout.sequence_first = pick(0, 1) == 1;
    layout.timestamp_bits = pick(1, id_bits - layout.time_shift());
    while (layout.timestamp_bits > 1 && check_layout(layout))
        layout.timestamp_bits--;
    return layout;
}

// A time close to that of `id`, or to either end of the layout's life.
Timestamp time_near(const Layout &layout, int64_t id) {
    const std::array times{layout.time_of(id), layout.first_time(), layout.last_time()};
    return times.at(pick(0, 2)) + pick(-1, 1) * layout.tick_us() + pick(-1, 1);
}
#endif

// The layout's output, or why it was refused.
std::string read(std::string_view text) {
    const ParsedLayout parsed = parse_layout(text);
    if (const auto *error = std::get_if<LayoutError>(&parsed))
        return std::string("refused: ") + error->detail.c_str() + " " + error->hint.c_str();
    return format_layout(std::get<Layout>(parsed)).c_str();
}

int64_t epoch_ms(const std::string &value) {
    const ParsedLayout parsed = parse_layout("epoch=" + value + " worker_bits=8");
    return std::holds_alternative<Layout>(parsed) ? std::get<Layout>(parsed).epoch_ms : INT64_MIN;
}

void expect_refusal(std::string_view text, Kind kind, const char *words) {
    SCOPED_TRACE(text);
    const ParsedLayout parsed = parse_layout(text);
    ASSERT_TRUE(std::holds_alternative<LayoutError>(parsed));
    EXPECT_TRUE(std::get<LayoutError>(parsed).kind == kind);
    EXPECT_THAT(read(text), HasSubstr(words));
}

TEST(LayoutText, EveryPresetIsValidAndPrintsAsItsName) {
    for (const Preset &preset : presets)
        EXPECT_EQ(read(preset.name), preset.name);
}

TEST(LayoutText, IgnoresCaseSpacesCommasAndOrder) {
    for (const char *text : {
             "epoch=2024-01-01 worker_bits=8 sequence_bits=14",
             "EPOCH=2024-01-01,Worker_Bits=8,SEQUENCE_BITS=14",
             "  epoch = 2024-01-01 ,\tworker_bits= 8 ,, sequence_bits =14 ,\r\n",
             "sequence_bits=14\nworker_bits=08\nepoch=2024-01-01 00:00",
             "Default, epoch='2024-01-01 00:00:00' worker_bits=\"8\" sequence_bits=14",
         })
        EXPECT_EQ(read(text), "epoch=2024-01-01 timestamp_bits=41 worker_bits=8 sequence_bits=14");
}

TEST(LayoutText, AWidthIsTakenFromTheTimestampUnlessThatIsGiven) {
    EXPECT_THAT(read("worker_bits=12"), HasSubstr("timestamp_bits=39"));
    EXPECT_THAT(read("js53 sequence_bits=10"), HasSubstr("timestamp_bits=39"));
    EXPECT_THAT(read("discord worker_bits=8"), HasSubstr("timestamp_bits=44"));
    EXPECT_THAT(read("datacenter_bits=3"), HasSubstr("timestamp_bits=41"));
    EXPECT_THAT(read("timestamp_bits=40 worker_bits=8"), HasSubstr("timestamp_bits=40"));
}

TEST(LayoutText, ReadsIsoSpellingsOfAnEpoch) {
    for (const char *value : {"2024-01-01",
                              "2024-1-1",
                              "2024/01/01",
                              "2024/1/1 0:00",
                              "2024-01",
                              "20240101",
                              "1704067200000",
                              "2024-01-01Z",
                              "2024-01-01 UTC",
                              "2024-01-01T00",
                              "2024-01-01T00:00",
                              "2024-01-01t00:00:00z",
                              "2024-01-01  0:00:00",
                              "2024-01-01T00:00:00.000000Z",
                              "20240101T000000Z",
                              "2023-12-31T24:00:00",
                              "2024-01-01 02:00:00+02",
                              "2024-01-01T05:30:00+05:30",
                              "2024-01-01 05:30 +0530",
                              "2023-12-31T19:00-05:00",
                              "2024-01-01 00:19:32+00:19:32"})
        EXPECT_EQ(epoch_ms(value), 1704067200000) << value;
    EXPECT_EQ(epoch_ms("2010-11-04T01:42:54.657Z"), 1288834974657);
    EXPECT_EQ(epoch_ms("2010-11-04T01:42:54,5"), 1288834974500);
    EXPECT_EQ(epoch_ms("2024-02-29"), 1709164800000);
    EXPECT_EQ(epoch_ms("1969-12-31T23:59:59.999"), -1);
    EXPECT_EQ(epoch_ms("0"), 0);
    EXPECT_EQ(epoch_ms("999999999"), 999999999);
    EXPECT_EQ(epoch_ms("10000000001"), 10000000001);
}

TEST(LayoutText, RefusesAnEpochThatItWouldHaveToGuess) {
    for (const std::string value : {"01/02/2024",
                                    "24-01-01",
                                    "2023-02-29",
                                    "2024-13-01",
                                    "20241301",
                                    "2024-0101",
                                    "2024/01-01",
                                    "now",
                                    "2024-01-01T25:00",
                                    "2024-01-01T10:60",
                                    "2024-01-01T930",
                                    "2024-01-01T",
                                    "1.7e12",
                                    "2024-01-01-05",
                                    "2024-01-01T00:00:00.0001",
                                    "2024-01-01 00:00 CET",
                                    "2024-01-01 9 pm",
                                    "2024-01-01 00:00 UTC+2",
                                    "2024-01-01T00:00+16",
                                    "1,704,067,200,000",
                                    ""})
        expect_refusal("epoch=" + value, Kind::unreadable, ('"' + value + '"').c_str());
}

TEST(LayoutText, RefusesANumberThatIsMoreLikelyADate) {
    for (const std::string value :
         {"202401", "240101", "01012024", "12312024", "31122024", "1012024", "012024", "311224",
          "2024001", "45292", "202401010000", "010120240930", "240101093000", "20240101093000"})
        expect_refusal("epoch=" + value, Kind::out_of_range,
                       (value + " looks like a date").c_str());
    expect_refusal("epoch=202401", Kind::out_of_range, "epoch=1970-01-01T00:03:22.401Z.");
    expect_refusal("epoch=946684800", Kind::out_of_range, "Write epoch=946684800000");
    EXPECT_EQ(epoch_ms("1970-01-01T00:03:22.401Z"), 202401);
}

TEST(LayoutText, ReadsRealEpochsInMilliseconds) {
    using namespace std::chrono;
    for (year_month month = 1971y / 1; month.year() < 2200y; month += months(1)) {
        const int64_t unix_ms = milliseconds(sys_days(month / 1).time_since_epoch()).count();
        EXPECT_EQ(epoch_ms(std::to_string(unix_ms)), unix_ms);
    }
    for (const int64_t unix_ms : {1, 1000, 12345, 3600000, 86400000, -202401})
        EXPECT_EQ(epoch_ms(std::to_string(unix_ms)), unix_ms);
}

TEST(LayoutText, NamesTheBadPart) {
    expect_refusal(" , ", Kind::unreadable, "empty");
    expect_refusal("twiter", Kind::unreadable, "\"twiter\" is neither");
    expect_refusal("twiter", Kind::unreadable, "clickhouse, bluesky. The keys are epoch,");
    expect_refusal("workers=8", Kind::unreadable, "\"workers\" is not a key");
    expect_refusal("workers=8", Kind::unreadable, "tick_ms, tick_us, sequence_first.");
    expect_refusal("twitter=1", Kind::unreadable, "\"twitter\" is not a key");
    expect_refusal("=8", Kind::unreadable, "no key before \"=8\"");
    expect_refusal("worker_bits 8", Kind::unreadable, "\"worker_bits\" must be followed");
    expect_refusal("worker_bits= sequence_bits=9", Kind::unreadable, "not \"\"");
    expect_refusal("worker_bits=8x", Kind::unreadable, "not \"8x\"");
    expect_refusal("worker_bits=8;tick_ms=2", Kind::unreadable, "not \"8;tick_ms=2\"");
    expect_refusal("worker_bits=8 Worker_Bits=9", Kind::unreadable, "worker_bits is given twice");
    expect_refusal("worker_bits=8 twitter", Kind::unreadable, "\"twitter\" is out of place");
    expect_refusal("twitter discord", Kind::unreadable, "\"discord\" is out of place");
    expect_refusal("sequence_first=maybe", Kind::unreadable, "not \"maybe\"");
    expect_refusal("js53\xc2\xa0", Kind::unreadable, R"("js53\xc2\xa0")");
    expect_refusal(std::string(900, 'x'), Kind::unreadable, "xxx...\" is neither");
}

TEST(LayoutText, RefusesTextOverAKilobyte) {
    EXPECT_EQ(read("js53" + std::string(1020, ' ')), "js53");
    expect_refusal("js53" + std::string(1021, ' '), Kind::unreadable, "longer than 1024 bytes");
}

TEST(LayoutText, RefusesWhatCannotExist) {
    expect_refusal("epoch=1704067200", Kind::out_of_range, "Write epoch=1704067200000");
    expect_refusal("epoch=1000000000", Kind::out_of_range, "Unix seconds");
    expect_refusal("epoch=10000000000", Kind::out_of_range, "Unix seconds");
    expect_refusal("epoch=2024", Kind::out_of_range, "Write epoch=2024-01-01.");
    expect_refusal("epoch=1704067200000000", Kind::out_of_range, "years 1 to 9999");
    expect_refusal("epoch=-99999999999999999999", Kind::out_of_range, "years 1 to 9999");
    expect_refusal("epoch=0000-12-31", Kind::out_of_range, "years 1 to 9999");
    expect_refusal("sequence_bits=32", Kind::out_of_range, "from 0 to 31");
    expect_refusal("js53 worker_bits=31 sequence_bits=31", Kind::out_of_range, "No bit is left");
    expect_refusal("worker_bits=32", Kind::out_of_range, "from 0 to 31");
    expect_refusal("worker_bits=264", Kind::out_of_range, "from 0 to 31");
    expect_refusal("worker_bits=-1", Kind::out_of_range, "from 0 to 31");
    expect_refusal("tick_ms=0", Kind::out_of_range, "from 1 to 86400000");
    expect_refusal("tick_ms=90000", Kind::out_of_range, "whole minutes");
    expect_refusal("tick_ms=86460000", Kind::out_of_range, "from 1 to 86400000");
    expect_refusal("tick_us=65536", Kind::out_of_range, "65535 microseconds");
    expect_refusal("tick_us=10 tick_ms=10", Kind::unreadable, "Only one of");
    expect_refusal("twitter worker_bits=4", Kind::out_of_range, "datacenter_bits is 5");
    expect_refusal("timestamp_bits=43", Kind::out_of_range, "add up to 65");
    expect_refusal("worker_bits=0 sequence_bits=0", Kind::out_of_range, "timestamp_bits=53 or");
    expect_refusal("tick_ms=65535", Kind::out_of_range, "timestamp_bits=37 or");
    EXPECT_THAT(read("tick_ms=65535 timestamp_bits=37"), testing::StartsWith("epoch="));
}

TEST(LayoutText, ATickHasOneForm) {
    EXPECT_EQ(read("tick_us=1000"), "default");
    EXPECT_EQ(read("sonyflake tick_us=10000"), "sonyflake");
    EXPECT_THAT(read("cockroachdb tick_ms=1"), testing::EndsWith("sequence_bits=0"));
    EXPECT_THAT(read("tick_us=1500"), testing::EndsWith("tick_us=1500"));
    EXPECT_THAT(read("timestamp_bits=20 tick_us=86400000000"),
                testing::EndsWith("tick_ms=86400000"));
    EXPECT_TRUE(check_layout({.tick = 1000, .tick_unit = TickUnit::microsecond}));
    EXPECT_TRUE(check_layout({.timestamp_bits = 20, .tick_unit = TickUnit::minute}));
}

TEST(Layout, OnlyMillisecondsAndNarrowSequencesCanBeIssued) {
    EXPECT_TRUE(Layout{.sequence_bits = 20}.issuable());
    EXPECT_FALSE(Layout{.sequence_bits = 21}.issuable());
    EXPECT_FALSE(Layout{.tick_unit = TickUnit::microsecond}.issuable());
}

#ifndef SNOWFLAKE_WITHOUT_RAPIDCHECK
RC_GTEST_PROP(LayoutText, OutputReadsBack, ()) {
    const Layout layout = any_layout();
    const ParsedLayout parsed = parse_layout(format_layout(layout).view());
    RC_ASSERT(std::holds_alternative<Layout>(parsed) && std::get<Layout>(parsed) == layout);
}

RC_GTEST_PROP(Layout, MakeUndoesDecoding, ()) {
    const Layout layout = any_layout();
    const int64_t id = pick(0, layout.last_id());
    const Fields fields = layout.unpack(id);
    RC_ASSERT(layout.covers_time(layout.time_of(id)) && fields.worker_id >= 0);
    RC_ASSERT(floor_unix_ms(layout.last_time() + 1) < timestamptz_end_ms);
    const Timestamp in_its_tick = layout.time_of(id) + pick(0, layout.tick_us() - 1);
    RC_ASSERT(layout.make(in_its_tick, fields.worker_id, fields.sequence) == id);
    if (layout.issuable())
        RC_ASSERT(layout.covers(fields.unix_ms) == layout.is_id(id) && layout.pack(fields) == id);
}

RC_GTEST_PROP(Layout, IdsBeginAfterTheFirstHour, ()) {
    const Layout layout = any_layout();
    const int64_t last = layout.last_non_id();
    RC_ASSERT(!layout.is_id(last) && layout.time_of(last) < layout.first_time() + us_per_hour);
    if (last < layout.last_id())
        RC_ASSERT(layout.is_id(last + 1) && layout.time_of(last + 1) == layout.first_id_time());
}

RC_GTEST_PROP(TimeBounds, ARangeHoldsExactlyTheIdsOfItsTime, ()) {
    const Layout layout = any_layout();
    for (int round = 0; round < 10; round++) {
        const int64_t id = pick(0, layout.last_id());
        const Timestamp id_time = layout.time_of(id);
        const Timestamp since = time_near(layout, id);
        const Timestamp until = time_near(layout, id);
        RC_ASSERT(id_range(layout, since, until).contains(id) ==
                  (layout.is_id(id) && since <= id_time && id_time < until));
    }
}

// Each is exact but for the one ID to which it clamps.
RC_GTEST_PROP(TimeBounds, MinAndMaxSplitTheIdsAtTheirTime, ()) {
    const Layout layout = any_layout();
    const int64_t id = pick(0, layout.last_id());
    const Timestamp id_time = layout.time_of(id);
    const Timestamp time = time_near(layout, id);
    RC_ASSERT((id >= min_id(layout, time)) == (id_time >= time || id == layout.last_id()));
    RC_ASSERT((id <= max_id(layout, time)) == (id_time <= time || id == 0));
}

RC_GTEST_PROP(Base62, KeepsValueAndOrder, ()) {
    const int64_t one = pick(0, INT64_MAX);
    const int64_t other = pick(0, INT64_MAX) >> pick(0, 62);
    const auto text = to_base62(other);
    RC_ASSERT(std::get<int64_t>(from_base62({text.data(), text.size()})) == other);
    RC_ASSERT((to_base62(one) < text) == (one < other));
}

RC_GTEST_PROP(Base32, KeepsValueAndOrder, ()) {
    const int64_t one = pick(0, INT64_MAX);
    const int64_t other = pick(0, INT64_MAX) >> pick(0, 62);
    const auto text = to_base32(other);
    RC_ASSERT(std::get<int64_t>(from_base32({text.data(), text.size()})) == other);
    RC_ASSERT((to_base32(one) < text) == (one < other));
}

RC_GTEST_PROP(Uuid, KeepsValueTimeAndOrder, ()) {
    const Layout layout = any_layout();
    const int64_t one = pick(0, layout.last_id());
    const int64_t other = pick(0, layout.last_id());
    const int64_t one_ms = layout.unpack(one).unix_ms;
    const std::optional<Uuid> uuid = to_uuid(one, layout);
    RC_ASSERT(uuid.has_value() == (one_ms >= 0 && one_ms <= mask(48)));
    if (!uuid)
        return;
    RC_ASSERT(uuid_time(*uuid) == layout.time_of(one));
    RC_ASSERT(std::get<int64_t>(from_uuid(*uuid, layout)) == one);
    if (const std::optional<Uuid> other_uuid = to_uuid(other, layout))
        RC_ASSERT((*uuid < *other_uuid) == (one < other));
}
#endif

TEST(Uuid, AChangedBitIsRefusedOrNamesAnotherId) {
    for (const Preset &preset : presets)
        for (int bit = 0; bit < 128; bit++) {
            Uuid uuid = to_uuid(preset.layout.last_id() / 3, preset.layout).value();
            uuid.at(bit / 8) ^= 1 << bit % 8;
            const auto result = from_uuid(uuid, preset.layout);
            const auto *id = std::get_if<int64_t>(&result);
            EXPECT_TRUE(!id || (preset.layout.holds(*id) && to_uuid(*id, preset.layout) == uuid))
                << preset.name << ", bit " << bit;
        }
}

} // namespace
} // namespace snowflake::core
