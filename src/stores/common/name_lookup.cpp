// getaddrinfo(), in a thread that nobody has to wait for.
#include "stores/common/name_lookup.hpp"

#include "core/support/signals_blocked.hpp"

#include <array>
#include <netdb.h>
#include <thread>

namespace snowflake::stores {

NameLookup::NameLookup(std::string host) : host_(std::move(host)) {
    if (Answer numeric = look_up(host_, AI_NUMERICHOST); numeric.error == 0) {
        std::promise<Answer> known;
        known.set_value(std::move(numeric));
        answer_ = known.get_future();
        return;
    }
    std::packaged_task<Answer()> task([name = host_] { return look_up(name, 0); });
    answer_ = task.get_future();
    const core::SignalsBlocked blocked;
    std::thread(std::move(task)).detach();
}

std::vector<std::string> NameLookup::addresses(const Deadline &deadline) {
    const std::string complaint = "could not look up \"" + host_ + "\": ";
    std::chrono::milliseconds wait{0};
    while (answer_.wait_for(wait) != std::future_status::ready)
        wait = deadline.next_wait(complaint + "timed out");

    Answer answer = answer_.get();
    if (answer.addresses.empty())
        throw RequestFailed(complaint + gai_strerror(answer.error));
    return std::move(answer.addresses);
}

NameLookup::Answer NameLookup::look_up(const std::string &host, int flags) {
    addrinfo hints{};
    hints.ai_flags = flags;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo *first = nullptr;
    Answer answer{getaddrinfo(host.c_str(), nullptr, &hints, &first)};
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner{first, freeaddrinfo};

    for (const addrinfo *each = first; each != nullptr; each = each->ai_next) {
        std::array<char, NI_MAXHOST> text{};
        if (getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                        NI_NUMERICHOST) == 0)
            answer.addresses.emplace_back(text.data());
    }
    return answer;
}

} // namespace snowflake::stores
