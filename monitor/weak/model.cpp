#include "monitor/weak/model.hpp"

#include <limits>

namespace stressmin::weak {
namespace {

constexpr Clock kNeverMet = [] {
  Clock clock;
  clock.times.fill(std::numeric_limits<Time>::max());
  return clock;
}();

}  // namespace

void Model::begin_run(MemoryModel model) {
  model_ = model;
  has_learned_all_ = has_assumed_ = has_hidden_a_choice_ = false;
  if (!is_on()) return;
  time_ = known_to_everyone_ = 0;
  seq_cst_ = {};
  views_.clear();
  cells_.clear();
}

std::span<const std::uint8_t> Model::begin(ThreadIndex thread, const Access& access) {
  thread_ = thread;
  const bool is_locked =
      access.kind >= Access::Kind::update ||
      (access.kind == Access::Kind::store && access.order == MemoryOrder::seq_cst);
  open(access);
  continues_sequence_ = access.continues_sequence || model_ == MemoryModel::cpp17;
  if (advance(thread).weak_choices >= kMostWeakChoicesInARow) assume_all(thread);
  if (model_ == MemoryModel::x86 && is_locked) learn_all(thread);

  const View& view = views_[thread];
  std::size_t without_assumptions = 0;
  // A clock that is shared or that has aged knows more than it has learned, too.
  has_assumed_ |= time_ > kLongestDelay;
  has_hidden_a_choice_ |= thread >= Clock::kColumns - 2 && access.order != MemoryOrder::seq_cst;
  has_hidden_a_choice_ |=
      access.kind != Access::Kind::update && cell_->stores.has_lost_choice_for(view.now) &&
      (access.order != MemoryOrder::seq_cst || cell_->stores.has_lost_choice_for(seq_cst_));
  if (has_assumed_ && !has_hidden_a_choice_) {
    Clock own = view.now;
    Clock of_seq_cst = seq_cst_;
    own.times[Clock::kEveryone] = std::max(view.surely_known, known_to_everyone_);
    of_seq_cst.times[Clock::kEveryone] = 0;
    without_assumptions = list_lags(access, own, of_seq_cst);
  }
  const std::size_t count = list_lags(access, view.now, seq_cst_);
  has_hidden_a_choice_ |= without_assumptions > count;
  return std::span(lags_).first(count);
}

/// Returns how many there are.
std::size_t Model::list_lags(const Access& access, const Clock& now, const Clock& of_seq_cst) {
  const ModificationOrder& stores = cell_->stores;
  const bool compares = access.kind == Access::Kind::compare_exchange;
  const std::uint8_t floor = floor_for(access.order, now, of_seq_cst);
  const std::uint8_t floor_of_failure =
      compares ? floor_for(access.failure_order, now, of_seq_cst) : floor;
  std::size_t count = 1;
  for (std::uint8_t lag = 1; lag <= std::max(floor, floor_of_failure); ++lag) {
    const bool only_reads =
        access.kind == Access::Kind::load || (compares && stores[lag].value != access.expected);
    if (only_reads ? lag <= floor_of_failure
                   : lag <= floor && model_ != MemoryModel::x86 && !stores[lag - 1].is_update)
      lags_[count++] = lag;
  }
  return count;
}

void Model::load(std::uint8_t lag, MemoryOrder order) {
  View& view = views_[thread_];
  Record& record = cell_->stores[lag];
  meet(record, order);
  view.weak_choices += lag != 0 ? 1 : 0;
  const bool learns = model_ == MemoryModel::x86 ? record.writer != thread_ : acquires(order);
  Clock& learner = learns ? view.now : view.pending;
  learner.join(record.released);
  learner.join(cell_->signalled);
}

void Model::store(std::uint8_t lag, Value value, MemoryOrder order) {
  views_[thread_].weak_choices += lag != 0 ? 1 : 0;
  write(lag, value, order, false);
}

void Model::update(std::uint8_t lag, Value value, MemoryOrder order) {
  load(lag, order);
  write(lag, value, order, true);
}

void Model::publish() {
  Record& newest = cell_->stores[0];
  newest.met.times[Clock::kEveryone] = 0;
  newest.released = all();
}

void Model::fence(ThreadIndex thread, MemoryOrder order) {
  View& view = advance(thread);
  if (model_ == MemoryModel::x86) {
    if (order == MemoryOrder::seq_cst) learn_all(thread);
    return;
  }
  if (acquires(order)) view.now.join(view.pending);
  if (order == MemoryOrder::seq_cst) {
    view.now.join(seq_cst_);
    seq_cst_ = view.now;
  }
  if (releases(order)) view.fenced = view.now;
}

void Model::release(ThreadIndex thread, std::uint64_t object) {
  Cell& cell = cell_at(object);
  cell.signalled.join(advance(thread).now);
  // A library's lock or unlock has a locked instruction.
  if (model_ == MemoryModel::x86) learn_all(thread);
}

void Model::acquire(ThreadIndex thread, std::uint64_t object) {
  const Cell& cell = cell_at(object);
  advance(thread).now.join(cell.signalled);
  if (model_ == MemoryModel::x86) learn_all(thread);
}

void Model::learn_from(ThreadIndex thread, ThreadIndex source) {
  const Clock known = advance(source).now;
  advance(thread).now.join(known);
}

void Model::learn_all(ThreadIndex thread) {
  const bool has_assumed = has_assumed_;
  assume_all(thread);
  has_assumed_ = has_assumed;
  views_[thread].surely_known = time_;
}

void Model::assume_all(ThreadIndex thread) {
  if (thread >= views_.size()) views_.resize(thread + 1);
  has_assumed_ = true;
  views_[thread].now.times[Clock::kEveryone] = time_;
  views_[thread].weak_choices = 0;
  has_learned_all_ = true;
}

void Model::forget_all() {
  cells_.clear();
  let_everyone_learn_all();
}

Model::View& Model::advance(ThreadIndex thread) {
  if (thread >= views_.size()) views_.resize(thread + 1);
  std::array<Time, Clock::kColumns>& now = views_[thread].now.times;
  now[Clock::column_of(thread)] = ++time_;
  now[Clock::kEveryone] =
      std::max({now[Clock::kEveryone], known_to_everyone_, time_ - kLongestDelay});
  return views_[thread];
}

Cell& Model::cell_at(std::uint64_t address) {
  if (cells_.is_full()) forget_all();
  return cells_.at(address);
}

/// Code without hooks may have written the atomic, and may have released anything with that.
void Model::open(const Access& access) {
  cell_ = &cell_at(access.address);
  ModificationOrder& stores = cell_->stores;
  const bool overlaps = cells_.empty_overlapping(*cell_, access.size);
  if (stores.size() > 0 && cell_->size == access.size && stores[0].value == access.in_memory)
    return;
  const bool is_first_access = cell_->size == 0 && !overlaps;
  cell_->size = access.size;
  cell_->widest = std::max(cell_->widest, access.size);
  stores.clear();
  stores.insert(0) = {access.in_memory, kNeverMet, is_first_access ? Clock() : all()};
}

Clock Model::all() const {
  Clock clock;
  clock.times[Clock::kEveryone] = time_;
  return clock;
}

std::uint8_t Model::floor_for(MemoryOrder order, const Clock& now, const Clock& of_seq_cst) const {
  const std::uint8_t floor = cell_->stores.floor(now);
  if (floor == 0 || order != MemoryOrder::seq_cst || model_ == MemoryModel::x86) return floor;
  return std::min(floor, cell_->stores.floor(of_seq_cst));
}

void Model::meet(Record& record, MemoryOrder order) {
  Time& own = record.met.times[Clock::column_of(thread_)];
  own = std::min(own, time_);
  if (order != MemoryOrder::seq_cst) return;
  record.met.times[Clock::kSeqCst] = std::min(record.met.times[Clock::kSeqCst], time_);
  seq_cst_.times[Clock::kSeqCst] = time_;
}

void Model::write(std::uint8_t lag, Value value, MemoryOrder order, bool is_update) {
  const View& view = views_[thread_];
  ModificationOrder& stores = cell_->stores;
  Clock released = model_ == MemoryModel::x86 ? all() : releases(order) ? view.now : view.fenced;
  has_learned_all_ |= model_ == MemoryModel::x86;
  if (is_update) released.join(stores[lag].released);
  for (std::uint8_t older = lag; continues_sequence_ && older < stores.size(); ++older) {
    if (stores[older].writer == thread_) released.join(stores[older].released);
  }
  Record& record = stores.insert(lag) = {value, kNeverMet, released, thread_, is_update};
  record.met.times[Clock::kEveryone] = time_;
  meet(record, order);
}

}  // namespace stressmin::weak
