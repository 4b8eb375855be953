// Reading a password, and checking a certificate's file.
#include "stores/common/files.hpp"

#include "stores/common/request.hpp"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace snowflake::stores {

std::string read_password(const core::StoreOptions &options) {
    const std::string &path = options.password_file;
    if (path.empty())
        throw RequestFailed("a user is set, but no password file");

    std::array<char, 1024> buffer{};
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t size = file < 0 ? -1 : read(file, buffer.data(), buffer.size());
    const int error_number = errno;
    if (file >= 0)
        close(file);
    if (size < 0)
        throw RequestFailed("could not read password file \"" + path +
                            "\": " + std::generic_category().message(error_number));

    const std::string_view text{buffer.data(), static_cast<size_t>(size)};
    return std::string{text.substr(0, text.find_first_of("\r\n"))};
}

void require_regular_file(const std::string &path) {
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
        throw RequestFailed("\"" + path + "\" is not a regular file");
}

} // namespace snowflake::stores
