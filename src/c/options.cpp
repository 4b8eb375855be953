// Reads the options of snowflake_open().
#include "c/options.hpp"

#include "core/layout/layout_error.hpp"
#include "core/support/ascii.hpp"

#include <charconv>
#include <iomanip>
#include <map>
#include <sstream>

namespace snowflake::c {
namespace {

using Pairs = std::map<std::string, std::string>;

[[noreturn]] void refuse(const std::string &text) {
    throw Error(Cause::bad_argument, "invalid options. " + text);
}

std::string shown(std::string_view text) {
    return std::string{core::quoted(text).view()};
}

// Text that is no name may be the rest of a password that lacked its quotes, so it is not shown.
std::string read_name(std::istream &in, size_t place) {
    std::string text;
    std::getline(in, text, '=');
    std::string name{core::trim(text, core::ascii_spaces)};
    std::ranges::transform(name, name.begin(), core::ascii_lower);
    if (in.eof() || name.empty() || !core::skip(name, "abcdefghijklmnopqrstuvwxyz_").empty())
        refuse("Option " + std::to_string(place) +
               " does not have the form name=value. Put a value with spaces in quotes.");
    return name;
}

std::string read_value(std::istream &in, const std::string &name) {
    const int after_sign = in.peek();
    const int first = (in >> std::ws).peek();
    std::string value;
    if (!(in >> std::quoted(value, first == '"' ? '"' : '\'')))
        refuse("The value of " + shown(name) + " is missing, or lacks its closing quote.");
    // In "prefix= worker_range=0-31", as an empty variable leaves it, the second pair is no value.
    if (first != after_sign && first != '"' && first != '\'' &&
        value.find('=') != std::string::npos)
        refuse("The value of " + shown(name) + " is missing. Write an empty one as ''.");
    return value;
}

Pairs read_pairs(std::string_view text) {
    std::istringstream in{std::string{text}};
    in.imbue(std::locale::classic());
    Pairs pairs;
    while (!(in >> std::ws).eof()) {
        const std::string name = read_name(in, pairs.size() + 1);
        if (!pairs.emplace(name, read_value(in, name)).second)
            refuse("The option " + shown(name) + " is given twice.");
    }
    return pairs;
}

template <typename Value>
using Words = std::initializer_list<std::pair<std::string_view, Value>>;

template <typename Value>
const Value *find_word(std::string_view text, const Words<Value> &words) {
    for (const auto &[word, value] : words)
        if (core::equal_ignoring_case(core::trim(text, core::ascii_spaces), word))
            return &value;
    return nullptr;
}

// Hands out each pair once, so that those left over are known to be of no use.
class Reader {
public:
    explicit Reader(std::string_view text) : pairs_(read_pairs(text)) {}

    template <typename Value>
    void read_text(const char *name, Value &value) {
        if (const auto pair = pairs_.extract(name))
            value = Value{pair.mapped()};
    }

    template <typename Value>
    void read_word(const char *name, Value &value, const Words<Value> &words) {
        const auto pair = pairs_.extract(name);
        if (!pair)
            return;
        if (const Value *found = find_word(pair.mapped(), words)) {
            value = *found;
            return;
        }
        std::string choices;
        for (const auto &word : words)
            choices.append(choices.empty() ? "" : ", ").append(word.first);
        refuse_value(name, pair.mapped(), "one of " + choices);
    }

    void read_count(const char *name, int64_t &count) {
        read_number(name, count, {{"", 1}}, "a whole number");
    }

    void read_duration(const char *name, Milliseconds &duration) {
        int64_t ms = duration.count();
        read_number(
            name, ms,
            {{"", 1}, {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}},
            "a whole number of ms, s, min, h or d");
        duration = Milliseconds{ms};
    }

    void refuse_others(const char *hint) const {
        if (!pairs_.empty())
            refuse("The option " + shown(pairs_.begin()->first) + " is unknown" + hint + ".");
    }

private:
    [[noreturn]] static void refuse_value(const char *name, std::string_view text,
                                          const std::string &wanted) {
        refuse(shown(name) + " is " + shown(text) + ", and must be " + wanted + ".");
    }

    void read_number(const char *name, int64_t &value, const Words<int64_t> &units,
                     const char *wanted) {
        const auto pair = pairs_.extract(name);
        if (!pair)
            return;
        const std::string_view text = core::skip(pair.mapped(), core::ascii_spaces);
        int32_t number = 0;
        const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
        const int64_t *unit = find_word({rest, text.end()}, units);
        if (error != std::errc{} || unit == nullptr)
            refuse_value(name, text, wanted);
        value = number * *unit;
    }

    Pairs pairs_;
};

void read_generator_options(Reader &in, Options &options) {
    in.read_text("layout", options.layout);
    in.read_count("worker_count", options.worker_count);
    in.read_duration("clock_tolerance", options.clock_tolerance);
    in.read_duration("safety_margin", options.safety_margin);
    in.read_duration("max_clock_leap", options.max_clock_leap);
    in.read_word("carry_sequence", options.carry_sequence,
                 {{"on", true}, {"off", false}, {"true", true}, {"false", false}});
    in.read_word("on_clock_rollback", options.on_clock_rollback,
                 {{"refuse", OnClockRollback::refuse},
                  {"continue", OnClockRollback::count_on},
                  {"switch", OnClockRollback::switch_worker}});
}

void read_registry_options(Reader &in, Registry &registry) {
    in.read_text("endpoints", registry.endpoints);
    in.read_text("prefix", registry.prefix);
    in.read_text("worker_range", registry.worker_range);
    in.read_text("owner", registry.owner);
    in.read_text("ca_file", registry.ca_file);
    in.read_text("cert_file", registry.cert_file);
    in.read_text("key_file", registry.key_file);
    in.read_text("user", registry.user);
    in.read_text("password_file", registry.password_file);
    in.read_duration("lease_ttl", registry.lease_ttl);
    in.read_duration("cool_down", registry.cool_down);
    in.read_duration("grace", registry.grace);
}

} // namespace

OpenOptions parse_options(std::string_view text) {
    if (text.size() > max_options_bytes)
        refuse("They are longer than " + std::to_string(max_options_bytes) + " bytes.");

    Reader in(text);
    OpenOptions options;
    read_generator_options(in, options.generator);
    in.read_word("worker_source", options.store,
                 {{"setting", std::nullopt},
                  {"etcd", core::StoreKind::etcd},
                  {"zookeeper", core::StoreKind::zookeeper},
                  {"postgres", core::StoreKind::postgres}});
    if (!options.store)
        in.refuse_others(", or needs a worker_source");
    read_registry_options(in, options.registry);
    in.refuse_others(". Put a value with spaces in quotes");
    return options;
}

} // namespace snowflake::c
