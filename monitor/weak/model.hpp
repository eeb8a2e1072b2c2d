#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "monitor/weak/cell_table.hpp"

namespace stressmin::weak {

/// An atomic operation that a thread is about to make.
struct Access {
  enum class Kind : std::uint8_t { load, store, update, compare_exchange };

  Kind kind = Kind::load;
  MemoryOrder order = MemoryOrder::seq_cst;
  MemoryOrder failure_order = MemoryOrder::seq_cst;
  std::uint32_t size = 0;
  std::uint64_t address = 0;
  Value in_memory = 0;
  Value expected = 0;
  bool continues_sequence = false;  // as a store does before C++20
};

/// The memory models of C++ and of x86, as a machine that takes one step at a time.
///
/// Each atomic has a short modification order, and an access may use any place in it that its
/// thread has not passed. A thread *learns* a clock by joining it into its own, and can then no
/// longer go behind the records that this knows. The newest record is always legal, so nothing ever
/// backtracks. To know more only takes behaviours away, so every doubt is settled by `assume_all`.
///
/// The outcomes are those of C++20 in which program order, reads-from and the order of seq_cst
/// operations have no cycle together. That leaves out load buffering.
class Model {
 public:
  void begin_run(MemoryModel model);
  [[nodiscard]] bool is_on() const { return model_ != MemoryModel::sc; }
  void turn_off() { model_ = MemoryModel::sc; }

  /// Returns the lags that the access may have, in rising order from 0. One of the four functions
  /// below then makes it.
  std::span<const std::uint8_t> begin(ThreadIndex thread, const Access& access);

  [[nodiscard]] Value value_at(std::uint8_t lag) const { return cell_->stores[lag].value; }
  void load(std::uint8_t lag, MemoryOrder order);
  void store(std::uint8_t lag, Value value, MemoryOrder order);
  void update(std::uint8_t lag, Value value, MemoryOrder order);

  /// Nobody can miss the store that has just been made.
  void publish();

  void fence(ThreadIndex thread, MemoryOrder order);

  /// These two stand for unlocking and locking, and for any other ordering through an object.
  void release(ThreadIndex thread, std::uint64_t object);
  void acquire(ThreadIndex thread, std::uint64_t object);

  /// `thread` learns all that `source` knows, as at a spawn or a join.
  void learn_from(ThreadIndex thread, ThreadIndex source);

  /// The thread knows every store so far.
  void learn_all(ThreadIndex thread);
  /// The thread may know every store so far, through an ordering that is not seen.
  void assume_all(ThreadIndex thread);
  /// Returns whether such an assumption, or another, has taken a weak choice away in this run.
  [[nodiscard]] bool has_hidden_a_choice() const { return has_hidden_a_choice_; }
  void note_hidden_choice() { has_hidden_a_choice_ = true; }
  /// Returns whether an operation since the last call has depended on all stores before it.
  bool take_learned_all() { return std::exchange(has_learned_all_, false); }
  void let_everyone_learn_all() { known_to_everyone_ = time_; }

  /// This memory begins a new life.
  void forget(std::uint64_t address, std::uint64_t size) { cells_.forget(address, size); }

  /// Drops every modification order. Memory may then have changed in any way.
  void forget_all();

 private:
  /// Everyone knows a store after so many further operations.
  static constexpr Time kLongestDelay = 1000;
  /// A thread learns all after so many weak choices, so that no loop waits long for a store.
  static constexpr std::uint32_t kMostWeakChoicesInARow = 6;

  struct View {
    Clock now;
    Clock pending;                   // what an acquire fence would learn
    Clock fenced;                    // `now` at its last release fence
    Time surely_known = 0;           // what `now` would know of everyone without assumptions
    std::uint32_t weak_choices = 0;  // since it last learned all
  };

  View& advance(ThreadIndex thread);
  Cell& cell_at(std::uint64_t address);
  void open(const Access& access);
  [[nodiscard]] Clock all() const;
  [[nodiscard]] std::uint8_t floor_for(MemoryOrder order, const Clock& now,
                                       const Clock& of_seq_cst) const;
  std::size_t list_lags(const Access& access, const Clock& now, const Clock& of_seq_cst);
  void meet(Record& record, MemoryOrder order);
  void write(std::uint8_t lag, Value value, MemoryOrder order, bool is_update);

  MemoryModel model_ = MemoryModel::sc;
  Time time_ = 0;
  Time known_to_everyone_ = 0;
  bool has_learned_all_ = false;
  bool has_assumed_ = false;
  bool has_hidden_a_choice_ = false;
  Clock seq_cst_;  // It orders seq_cst operations, and is no part of happens-before.
  std::vector<View> views_;
  CellTable cells_;

  // These are of the access in progress.
  ThreadIndex thread_ = kMainThread;
  Cell* cell_ = nullptr;
  bool continues_sequence_ = false;
  std::array<std::uint8_t, kStoresKept> lags_{};
};

}  // namespace stressmin::weak
