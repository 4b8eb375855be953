// Keeps a worker id's state to one process: other programs and forked children cannot use it.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <sys/types.h>

namespace snowflake::lib {

class Issuer;

// Before the umask. Whoever can read a lock file can take its lock, so others cannot.
inline constexpr mode_t file_mode = 0660;
inline constexpr mode_t folder_mode = 0770;

// Makes the folder if need be, and returns its absolute path, free of symbolic links.
std::string open_folder(const std::string &path);
// The same for every path that leads to the folder, through a bind mount too.
std::string identity_of(const std::string &path);

// An exclusive flock(). A forked child neither holds nor releases it.
//
// If the file or its folder is removed, another process can lock a new file of the same name. So a
// holder may use a millisecond only if is_in_place() was true during it or later. No successor can
// have that millisecond too, since try_lock() does not return before the next.
class FileLock {
public:
    // Null if another holds it. Throws if the file cannot be opened or locked at all.
    static std::unique_ptr<FileLock> try_lock(const std::string &path);
    // The id of the process that last took it, or 0.
    static pid_t holder(const std::string &path);

    explicit FileLock(std::string path);
    FileLock(const FileLock &) = delete;
    FileLock &operator=(const FileLock &) = delete;
    ~FileLock();

    const std::string &path() const { return path_; }
    bool is_in_place() const;

private:
    std::string path_;
    int descriptor_;
};

// The issuers of this process. A forked child starts a new set, and abandons its copy of the
// parent's untouched: the mutexes in it may be locked for ever, and the files are not the child's.
class Process {
public:
    static Process &current();

    bool is_current() const { return mark_->load(std::memory_order_relaxed) == this; }

    // The issuer with this key, made if none holds its lock. It is destroyed with its last user.
    std::shared_ptr<Issuer> share(const std::string &key,
                                  const std::function<std::unique_ptr<Issuer>()> &make);
    void for_each(const std::function<void(Issuer &)> &visit);

private:
    struct Entry {
        std::string key;
        std::unique_ptr<Issuer> issuer;
        int64_t users = 0;
    };

    friend void prepare_for_forks();
    void leave(std::list<Entry>::iterator entry);

    static std::atomic<Process *> *current_;
    // A generator may be handed to a shared object that has its own copy of that variable.
    const std::atomic<Process *> *mark_ = current_;

    std::mutex mutex_;
    std::list<Entry> entries_;
    const Process *parent_ = nullptr; // so that leak checkers find what a child has abandoned
};

} // namespace snowflake::lib
