// getaddrinfo(), in the background.
#include "stores/common/name_lookup.hpp"

#include "stores/common/background.hpp"

#include <array>
#include <netdb.h>

namespace snowflake::stores {
namespace {

std::vector<std::string> look_up(const std::string &host, const std::string &complaint) {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo *first = nullptr;
    if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first))
        throw RequestFailed(complaint + gai_strerror(error));
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner{first, freeaddrinfo};

    std::vector<std::string> addresses;
    for (const addrinfo *each = first; each != nullptr; each = each->ai_next) {
        std::array<char, NI_MAXHOST> text{};
        if (const int error = getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(),
                                          nullptr, 0, NI_NUMERICHOST))
            throw RequestFailed(complaint + gai_strerror(error));
        addresses.emplace_back(text.data());
    }
    return addresses;
}

} // namespace

NameLookup::NameLookup(const std::string &host)
    : complaint_("could not look up \"" + host + "\": "),
      answer_(in_background([host, complaint = complaint_] { return look_up(host, complaint); })) {}

std::vector<std::string> NameLookup::addresses(const Deadline &deadline) {
    std::chrono::milliseconds wait{0};
    while (answer_.wait_for(wait) != std::future_status::ready)
        wait = deadline.next_wait(complaint_ + "timed out");
    return answer_.get();
}

} // namespace snowflake::stores
