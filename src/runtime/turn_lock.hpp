#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace gale::runtime {

/// A lock that is served in the order of asking. One thread may take a ticket and another wait for it, which is how an
/// asynchronous execution keeps its place.
class TurnLock {
 public:
  using Ticket = std::uint64_t;

  Ticket take_ticket() {
    const std::scoped_lock held(mutex_);
    return next_++;
  }

  void wait(Ticket ticket) {
    std::unique_lock held(mutex_);
    changed_.wait(held, [&] { return serving_ == ticket; });
  }

  void lock() { wait(take_ticket()); }

  void unlock() {
    // Notifies under the mutex: the next holder may destroy this.
    const std::scoped_lock held(mutex_);
    if (++serving_ != next_) changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Ticket next_ = 0, serving_ = 0;
};

}  // namespace gale::runtime
