#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace gale::runtime {

/// A lock that is served in the order of asking. One thread may take a ticket and another wait for it, which is how an
/// asynchronous execution keeps its place. Whoever unlocks must keep it alive until unlock() returns.
class TurnLock {
 public:
  using Ticket = std::uint64_t;

  Ticket take_ticket() { return next_++; }

  void wait(Ticket ticket) {
    if (serving_ == ticket) return;
    std::unique_lock held(mutex_);
    changed_.wait(held, [&] { return serving_ == ticket; });
  }

  void lock() { wait(take_ticket()); }

  void unlock() {
    // The counters are sequentially consistent: a ticket that is taken after this look finds itself served.
    const Ticket turn = ++serving_;
    if (turn == next_) return;
    const std::scoped_lock held(mutex_);
    changed_.notify_all();
  }

 private:
  std::atomic<Ticket> next_ = 0, serving_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace gale::runtime
