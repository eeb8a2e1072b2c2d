#include "monitor/engine/ready_set.hpp"

#include <algorithm>
#include <bit>

namespace stressmin {
namespace {

void append(std::vector<Thread*>& list, Thread& thread) {
  thread.wait.position = static_cast<std::uint32_t>(list.size());
  list.push_back(&thread);
}

}  // namespace

void ReadySet::clear() {
  for (const std::unique_ptr<WaitQueue>& queue : queues_) {
    if (!queue->threads.empty()) retire(*queue);
  }
  free_.clear();
  age_ = 0;
}

void ReadySet::add_free(Thread& thread) {
  ++additions_;
  append(free_, thread);
}

void ReadySet::add_at_condition(Thread& thread, const WaitCondition& wait_condition) {
  ++additions_;
  WaitQueue& queue = join(thread, &wait_condition);
  queue.wait_condition = &wait_condition;
  set_open(queue, wait_condition.is_open());
}

void ReadySet::add_asleep(Thread& thread, const void* address) { join(thread, address); }

void ReadySet::remove(Thread& thread) {
  const std::uint32_t position = std::exchange(thread.wait.position, kNone);
  if (position == kNone) return;
  WaitQueue* queue = std::exchange(thread.wait.queue, nullptr);
  std::vector<Thread*>& list = queue == nullptr ? free_ : queue->threads;
  if (list.back() != &thread) {
    list[position] = list.back();
    list[position]->wait.position = position;
  }
  list.pop_back();
  if (queue != nullptr && list.empty()) retire(*queue);
}

Thread* ReadySet::choose(std::uint64_t bits) const {
  if (empty()) return nullptr;
  const std::uint32_t entry = scale(bits, static_cast<std::uint32_t>(free_.size() + open_.size()));
  if (entry < free_.size()) return free_[entry];
  const std::vector<Thread*>& waiters = open_[entry - free_.size()]->threads;
  return waiters[scale(std::rotl(bits, 32), static_cast<std::uint32_t>(waiters.size()))];
}

Thread* ReadySet::longest_waiting(std::uint64_t bits) const {
  constexpr std::size_t kMostCompared = 32;
  Thread* best = nullptr;
  const auto sample = [&](const auto& list, auto visit) {
    const std::size_t first = list.size() > kMostCompared ? bits % list.size() : 0;
    for (std::size_t i = 0; i < std::min(list.size(), kMostCompared); ++i)
      visit(list[first + i < list.size() ? first + i : first + i - list.size()]);
  };
  const auto compare = [&](Thread* thread) {
    if (best == nullptr || std::pair(thread->loop.is_waiting, thread->turn.left_at) <
                               std::pair(best->loop.is_waiting, best->turn.left_at))
      best = thread;
  };
  sample(free_, compare);
  sample(open_, [&](const WaitQueue* queue) { sample(queue->threads, compare); });
  return best;
}

ThreadIndex* ReadySet::list(ThreadIndex* threads) const {
  for (const Thread* thread : free_) *threads++ = thread->index;
  for (const WaitQueue* queue : open_) {
    for (const Thread* thread : queue->threads) *threads++ = thread->index;
  }
  return threads;
}

WaitQueue& ReadySet::join(Thread& thread, const void* address) {
  WaitQueue* queue = find(address);
  if (queue == nullptr) {
    if (spare_.empty()) spare_.push_back(queues_.emplace_back(std::make_unique<WaitQueue>()).get());
    queue = spare_.back();
    spare_.pop_back();
    queue->address = address;
    queue->wait_condition = nullptr;
    queue->last_open = 0;
    queue->next = std::exchange(buckets_[bucket_of(address)], queue);
  }
  thread.wait.queue = queue;
  append(queue->threads, thread);
  return *queue;
}

void ReadySet::set_open(WaitQueue& queue, bool open) {
  if (open == (queue.open_position != kNone)) return;
  queue.last_open = ++age_;
  if (open) {
    queue.open_position = static_cast<std::uint32_t>(open_.size());
    open_.push_back(&queue);
  } else {
    open_.back()->open_position = queue.open_position;
    open_[queue.open_position] = open_.back();
    open_.pop_back();
    queue.open_position = kNone;
  }
}

void ReadySet::retire(WaitQueue& queue) {
  set_open(queue, false);
  queue.threads.clear();
  WaitQueue** link = &buckets_[bucket_of(queue.address)];
  while (*link != &queue) link = &(*link)->next;
  *link = queue.next;
  spare_.push_back(&queue);
}

}  // namespace stressmin
