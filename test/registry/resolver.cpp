// A program that preloads this finds the name registry.test at 127.0.0.1 and then at 127.0.0.2. It
// does not find missing.test, and waits for ever for hangs.test.
#include <dlfcn.h>
#include <netdb.h>
#include <string_view>
#include <unistd.h>

int getaddrinfo(const char *name, const char *service, const addrinfo *hints, addrinfo **found) {
    const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
    const std::string_view host = name != nullptr ? name : "";
    if (host == "missing.test")
        return EAI_NONAME;
    if (host == "hangs.test")
        for (;;)
            pause();
    if (host != "registry.test")
        return real(name, service, hints, found);
    const int error = real("127.0.0.1", service, hints, found);
    return error != 0 ? error : real("127.0.0.2", service, hints, &(*found)->ai_next);
}
