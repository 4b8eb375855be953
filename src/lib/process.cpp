// Lock files, and what happens at a fork.
#include "lib/process.hpp"

#include "core/support/disk.hpp"
#include "core/support/system.hpp"
#include "lib/cancellation_deferred.hpp"
#include "lib/errors.hpp"
#include "lib/issuer.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace snowflake::lib {
namespace {

// Nothing here is ever destroyed, so a generator may be a global variable.

// A flock() lasts while any process has the descriptor. So a forked child closes these, or it would
// keep its parent from restarting. A fork waits only for this mutex, which is never held over a
// sync.
constinit std::mutex descriptors_mutex;
constinit std::vector<int> *lock_descriptors = nullptr;

constinit std::atomic<Process *> newest_process = nullptr;

// Returns a pointer's worth of memory that the kernel, if it is able to, zeroes in every child.
// That also catches a child made by _Fork() or clone(), which run no atfork handler.
std::atomic<Process *> *make_mark() {
    constinit static std::atomic<Process *> unwiped = nullptr;
    void *wiped = core::map_wiped_on_fork(sizeof unwiped);
    return wiped != nullptr ? new (wiped) std::atomic<Process *>(nullptr) : &unwiped;
}

} // namespace

std::atomic<Process *> *Process::current_ = nullptr;

// It runs before any global's constructor, and so before any thread could fork in the middle of it.
// macOS ignores the priority, so there a global generator gets here first, by Process::current().
[[gnu::constructor(101)]] void prepare_for_forks() {
    constinit static std::once_flag once;
    std::call_once(once, [] {
        lock_descriptors = new std::vector<int>;
        Process::current_ = make_mark();
        pthread_atfork([] { descriptors_mutex.lock(); }, [] { descriptors_mutex.unlock(); },
                       [] {
                           Process::current_->store(nullptr);
                           for (const int descriptor : *lock_descriptors)
                               close(descriptor);
                           lock_descriptors->clear();
                           descriptors_mutex.unlock();
                       });
    });
}

std::string open_folder(const std::string &path) {
    if (path.empty() || path.find('\0') != std::string::npos)
        throw Error(Cause::bad_argument, "the state folder's path is empty or holds a null byte.");
    if (mkdir(path.c_str(), folder_mode) != 0 && errno != EEXIST)
        throw system_error("create the state folder", path, errno);
    std::array<char, PATH_MAX> absolute{};
    if (realpath(path.c_str(), absolute.data()) == nullptr)
        throw system_error("open the state folder", path, errno);
    return absolute.data();
}

std::string identity_of(const std::string &path) {
    const core::FolderIdentity identity = core::identify_folder(path.c_str());
    return std::to_string(identity.device) + ":" + std::to_string(identity.inode);
}

FileLock::FileLock(std::string path) : path_(std::move(path)) {
    const std::lock_guard guard(descriptors_mutex);
    lock_descriptors->reserve(lock_descriptors->size() + 1);
    descriptor_ = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, file_mode);
    if (descriptor_ < 0)
        throw system_error("open file", path_, errno);
    lock_descriptors->push_back(descriptor_);
}

FileLock::~FileLock() {
    // Closing is not enough: a child that has only just been forked still has the descriptor.
    flock(descriptor_, LOCK_UN);
    const std::lock_guard guard(descriptors_mutex);
    std::erase(*lock_descriptors, descriptor_);
    close(descriptor_);
}

std::unique_ptr<FileLock> FileLock::try_lock(const std::string &path) {
    auto lock = std::make_unique<FileLock>(path);
    if (flock(lock->descriptor_, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            throw system_error("lock file", path, errno);
        return nullptr;
    }
    // The process id is only for error messages. Spaces overwrite the end of a longer, older one.
    const std::string text = std::to_string(getpid()).append(10, ' ');
    [[maybe_unused]] const ssize_t written = pwrite(lock->descriptor_, text.data(), text.size(), 0);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    return lock;
}

// The descriptor is examined each time, because a daemon may have closed all its descriptors.
bool FileLock::is_in_place() const {
    struct stat held {};
    struct stat named {};
    return fstat(descriptor_, &held) == 0 && stat(path_.c_str(), &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

pid_t FileLock::holder(const std::string &path) {
    std::array<char, 12> text{};
    pid_t process = 0;
    if (pread(FileLock(path).descriptor_, text.data(), text.size(), 0) > 0)
        std::from_chars(text.data(), text.data() + text.size(), process);
    return process;
}

Process &Process::current() {
    prepare_for_forks();
    Process *process = current_->load();
    if (process != nullptr)
        return *process;
    auto made = std::make_unique<Process>();
    if (!current_->compare_exchange_strong(process, made.get()))
        return *process;
    made->parent_ = newest_process.exchange(made.get());
    return *made.release();
}

// Issuers are made and destroyed under the mutex, so none finds its predecessor's file locked.
std::shared_ptr<Issuer> Process::share(const std::string &key,
                                       const std::function<std::unique_ptr<Issuer>()> &make) {
    const CancellationDeferred deferred;
    std::unique_lock lock(mutex_);
    auto entry = std::find_if(entries_.begin(), entries_.end(), [&](const Entry &each) {
        return each.key == key && each.issuer->holds_lock();
    });
    if (entry == entries_.end())
        entry = entries_.insert(entries_.end(), {key, make()});
    entry->users++;
    lock.unlock();
    return {entry->issuer.get(), [this, entry](Issuer * /*issuer*/) { leave(entry); }};
}

void Process::for_each(const std::function<void(Issuer &)> &visit) {
    const CancellationDeferred deferred;
    const std::lock_guard lock(mutex_);
    for (const Entry &entry : entries_)
        visit(*entry.issuer);
}

void Process::leave(std::list<Entry>::iterator entry) {
    if (!is_current())
        return;
    const CancellationDeferred deferred;
    const std::lock_guard lock(mutex_);
    if (--entry->users == 0)
        entries_.erase(entry);
}

} // namespace snowflake::lib
