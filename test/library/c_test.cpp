// The C interface, through its header and the shared library alone.
#include "c/snowflake.h"
#include "support/temporary_folder.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <pthread.h>
#include <thread>

namespace snowflake {
namespace {

using testing::HasSubstr;
using testing::Not;

class C : public testing::Test {
protected:
    ~C() override { snowflake_close(ids); }

    int open(const char *options, int32_t worker_id = 42) {
        return snowflake_open(worker_id, folder.path().c_str(), options, &ids);
    }

    test::TemporaryFolder folder;
    snowflake_generator *ids = nullptr;
    snowflake_fields fields{};
    int64_t id = 0;
};

TEST_F(C, IssuesSingleIdsAndBatchesAndCountsThem) {
    ASSERT_EQ(open(nullptr), 0);
    std::vector<int64_t> all(10'001);
    ASSERT_EQ(snowflake_next(ids, all.data()), 0);
    ASSERT_EQ(snowflake_next_many(ids, &all[1], 10'000), 0);
    EXPECT_EQ(std::ranges::adjacent_find(all, std::greater_equal{}), all.end());
    EXPECT_EQ(snowflake_next_many(ids, all.data(), 0), 0);
    EXPECT_EQ(snowflake_next_many(ids, all.data(), SIZE_MAX), SNOWFLAKE_BAD_ARGUMENT);

    int32_t worker_id = 0;
    ASSERT_EQ(snowflake_worker_id(ids, &worker_id), 0);
    ASSERT_EQ(snowflake_decode(nullptr, all.back(), &fields), 0);
    EXPECT_EQ(worker_id, 42);
    EXPECT_EQ(fields.worker_id, 42);
    ASSERT_EQ(snowflake_counter(ids, "ids_issued", &id), 0);
    EXPECT_EQ(id, 10'001);
    EXPECT_EQ(snowflake_counter(ids, "ids", &id), SNOWFLAKE_BAD_ARGUMENT);
}

TEST_F(C, ReadsOptionsAsPeopleTypeThem) {
    ASSERT_EQ(open(" Layout = 'epoch=2024-01-01 worker_bits=8 sequence_bits=14'\n\tWORKER_COUNT=2"
                   " clock_tolerance=\"2 S\" on_clock_rollback=Switch carry_sequence=ON "),
              0)
        << snowflake_last_error();
    const snowflake_layout *layout = nullptr;
    ASSERT_EQ(snowflake_generator_layout(ids, &layout), 0);
    EXPECT_THAT(snowflake_layout_text(layout), HasSubstr("worker_bits=8"));
    ASSERT_EQ(snowflake_next(ids, &id), 0);
    EXPECT_EQ(id >> 14 & 255, 42);
}

TEST_F(C, NamesWhatIsWrongWithAnOption) {
    const std::string huge(100'000, ' ');
    for (const auto &[options, text] : std::initializer_list<std::pair<const char *, const char *>>{
             {"layout", "form name=value"},
             {"layout=", "is missing"},
             {"prefix= worker_range=0-31", "\"prefix\" is missing"},
             {"layout='js53", "closing quote"},
             {"layout=nonsense", "invalid layout"},
             {"layout=js53 LAYOUT=js53", "twice"},
             {"margin=1", "unknown"},
             {"endpoints=http://127.0.0.1:1", "needs a worker_source"},
             {"safety_margin=1.5s", "whole number"},
             {"safety_margin=99999999999999999999", "whole number"},
             {"safety_margin=2h", "7200000 ms is out of range"},
             {"worker_count=0", "out of range"},
             {"on_clock_rollback=guess", "refuse, continue, switch"},
             {"worker_source=etcd", "endpoints"},
             {huge.c_str(), "longer than"}}) {
        EXPECT_EQ(open(options), SNOWFLAKE_BAD_ARGUMENT) << text;
        EXPECT_THAT(snowflake_last_error(), HasSubstr(text));
        EXPECT_EQ(ids, nullptr);
    }
    EXPECT_EQ(open(nullptr, SNOWFLAKE_ANY_WORKER_ID), SNOWFLAKE_BAD_ARGUMENT);
    EXPECT_THAT(snowflake_last_error(), HasSubstr("worker_source"));
}

TEST_F(C, ShowsNoPasswordThatLackedItsQuotes) {
    for (const char *options : {"worker_source=postgres endpoints=host=db password=hunter",
                                "worker_source=postgres endpoints=password=a hunter",
                                "layout= endpoints=postgres://me:hunter@%2Fx/db"}) {
        EXPECT_EQ(open(options), SNOWFLAKE_BAD_ARGUMENT);
        EXPECT_THAT(snowflake_last_error(), Not(HasSubstr("hunter")));
    }
}

TEST_F(C, RefusesEveryNullPointer) {
    ASSERT_EQ(open(""), 0);
    snowflake_generator *other = nullptr;
    snowflake_layout *layout = nullptr;
    const snowflake_layout *borrowed = nullptr;
    int32_t worker_id = 0;
    for (const int error : {snowflake_open(1, nullptr, "", &other),
                            snowflake_open(1, "x", "", nullptr),
                            snowflake_next(nullptr, &id),
                            snowflake_next(ids, nullptr),
                            snowflake_next_many(nullptr, &id, 1),
                            snowflake_next_many(ids, nullptr, 1),
                            snowflake_worker_id(nullptr, &worker_id),
                            snowflake_worker_id(ids, nullptr),
                            snowflake_generator_layout(nullptr, &borrowed),
                            snowflake_generator_layout(ids, nullptr),
                            snowflake_counter(nullptr, "persists", &id),
                            snowflake_counter(ids, nullptr, &id),
                            snowflake_counter(ids, "persists", nullptr),
                            snowflake_layout_open(nullptr, &layout),
                            snowflake_layout_open("js53", nullptr),
                            snowflake_decode(nullptr, 1, nullptr),
                            snowflake_make(nullptr, 1'700'000'000'000'000, 0, 0, nullptr),
                            snowflake_min_id(nullptr, 0, nullptr),
                            snowflake_max_id(nullptr, 0, nullptr),
                            snowflake_to_base62(1, nullptr, 12),
                            snowflake_from_base62(nullptr, &id),
                            snowflake_from_base62("1", nullptr),
                            snowflake_to_base32(1, nullptr, 14),
                            snowflake_from_base32(nullptr, &id),
                            snowflake_from_base32("1", nullptr)})
        EXPECT_EQ(error, SNOWFLAKE_BAD_ARGUMENT);
    snowflake_close(nullptr);
    snowflake_layout_close(nullptr);

    ASSERT_EQ(snowflake_counter(ids, "ids_issued", &id), 0);
    EXPECT_EQ(id, 0);
}

TEST_F(C, DecodesAndMakesAPublishedId) {
    constexpr int64_t published = 175928847299117063; // from Discord's documentation
    snowflake_layout *discord = nullptr;
    ASSERT_EQ(snowflake_layout_open("discord", &discord), 0);
    ASSERT_EQ(snowflake_decode(discord, published, &fields), 0);
    EXPECT_EQ(fields.unix_us, 1462015105796000);
    EXPECT_EQ(fields.sequence, 7);
    ASSERT_EQ(snowflake_make(discord, fields.unix_us, fields.worker_id, fields.sequence, &id), 0);
    EXPECT_EQ(id, published);
    ASSERT_EQ(snowflake_min_id(discord, fields.unix_us, &id), 0);
    EXPECT_EQ(id, published >> 22 << 22);
    ASSERT_EQ(snowflake_max_id(discord, fields.unix_us, &id), 0);
    EXPECT_EQ(id, published | ((1 << 22) - 1));
    EXPECT_EQ(snowflake_make(discord, INT64_MIN, 0, 0, &id), SNOWFLAKE_OUTSIDE_LIFE);
    EXPECT_EQ(snowflake_decode(discord, 7, &fields), SNOWFLAKE_OUTSIDE_LIFE);
    EXPECT_EQ(snowflake_decode(discord, -1, &fields), SNOWFLAKE_BAD_ARGUMENT);
    snowflake_layout_close(discord);
}

TEST_F(C, WritesTextOnlyWhereItFits) {
    std::array<char, 14> text{};
    EXPECT_EQ(snowflake_to_base32(38358284406638839, text.data(), 13), SNOWFLAKE_BAD_ARGUMENT);
    EXPECT_STREQ(text.data(), "");
    ASSERT_EQ(snowflake_to_base32(38358284406638839, text.data(), 14), 0);
    EXPECT_STREQ(text.data(), "01226N0640J7Q");
    ASSERT_EQ(snowflake_from_base32(text.data(), &id), 0);
    ASSERT_EQ(snowflake_to_base62(id, text.data(), 12), 0);
    ASSERT_EQ(snowflake_from_base62(text.data(), &id), 0);
    EXPECT_EQ(id, 38358284406638839);
}

TEST_F(C, ACancelledThreadEndsOnlyAfterOpeningAndClosing) {
    bool closed = false;
    std::thread([&] {
        pthread_cancel(pthread_self());
        snowflake_generator *own = nullptr;
        const int error = snowflake_open(42, folder.path().c_str(), nullptr, &own);
        snowflake_close(own);
        closed = error == 0;
        pthread_testcancel();
        ADD_FAILURE() << "the cancellation was lost";
    }).join();
    EXPECT_TRUE(closed);
}

TEST_F(C, AThreadCanBeCancelledWhileItWaits) {
    ASSERT_EQ(open("layout=js53", 1), 0);
    std::vector<int64_t> many(1'000'000);
    std::thread([&] {
        pthread_cancel(pthread_self());
        snowflake_next_many(ids, many.data(), many.size());
        ADD_FAILURE() << "the cancellation was lost";
    }).join();
    EXPECT_EQ(snowflake_next(ids, &id), 0);
}

TEST_F(C, KeepsAnErrorsTextForEachThread) {
    const int error = snowflake_open(1, "/dev/null/folder", nullptr, &ids);
    EXPECT_STREQ(snowflake_error_name(error), "file_error");
    std::thread([] { EXPECT_STREQ(snowflake_last_error(), ""); }).join();
    EXPECT_THAT(snowflake_last_error(), HasSubstr("/dev/null/folder"));
    EXPECT_STREQ(snowflake_error_name(-1), "unknown");
}

} // namespace
} // namespace snowflake
