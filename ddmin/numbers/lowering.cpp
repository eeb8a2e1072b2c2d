#include "ddmin/numbers/lowering.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace stressmin {
namespace {

constexpr auto kCaps = std::to_array<std::uint64_t>({kLowestNumber, 4, 16, 256, 4096, 65'536});

/// A number is low enough once it is within this part of one that is too low.
constexpr std::uint64_t kPrecision = 16;

class Lowerer {
 public:
  Lowerer(std::span<const TestNumbers::Number> numbers,
          const std::function<Lowered(const Values&)>& attempt)
      : numbers_(numbers), attempt_(attempt), too_low_(numbers.size(), kLowestNumber - 1) {
    for (const TestNumbers::Number& number : numbers) values_.push_back(number.value);
  }

  Values run() && {
    lower_together(0, numbers_.size());
    bisect_each();
    if (trade_rounds_for_threads()) bisect_each();
    return std::move(values_);
  }

 private:
  void bisect_each() {
    for (std::size_t index = next_to_bisect(); index < values_.size() && !is_over_;
         index = next_to_bisect()) {
      Values candidate = values_;
      const std::uint64_t value = candidate[index] = value_to_try(index);
      if (try_values(candidate) != Lowered::stands) too_low_[index] = value;
    }
  }

  /// Fewer threads may need more rounds to meet the bug, and that is still the simpler test.
  bool trade_rounds_for_threads() {
    const auto threads = static_cast<std::size_t>(
        std::ranges::min_element(
            numbers_, {},
            [](const TestNumbers::Number& each) { return std::pair(!each.drives, each.value); }) -
        numbers_.begin());
    if (numbers_.empty() || values_[threads] != kCaps[1]) return false;
    Values candidate = values_;
    for (std::size_t index = 0; index < candidate.size(); ++index) {
      if (numbers_[index].drives)
        candidate[index] = std::max(values_[index], std::min(numbers_[index].value, kCaps[2]));
    }
    for (candidate[threads] = kLowestNumber; candidate[threads] < kCaps[1]; ++candidate[threads]) {
      if (try_values(candidate) != Lowered::stands) continue;
      too_low_[threads] = candidate[threads] - 1;
      return true;
    }
    return false;
  }
  Lowered try_values(const Values& candidate) {
    const auto [known, is_new] = results_.try_emplace(candidate, Lowered::not_tried);
    if (is_new && !is_over_) known->second = attempt_(candidate);
    if (known->second == Lowered::stands) values_ = candidate;
    is_over_ |= known->second == Lowered::not_tried;
    return known->second;
  }

  void lower_together(std::size_t begin, std::size_t end) {
    for (const std::uint64_t cap : kCaps) {
      Values candidate = values_;
      for (std::size_t index = begin; index < end; ++index)
        candidate[index] = std::min(candidate[index], cap);
      if (candidate == values_) return;
      const Lowered result = try_values(candidate);
      if (result == Lowered::stands || is_over_) return;
      // Many tests are wrong only at the very lowest values.
      if (result == Lowered::passes || cap == kLowestNumber || end - begin == 1) continue;
      const auto drivers = static_cast<std::size_t>(
          std::ranges::count(numbers_, true, &TestNumbers::Number::drives));
      const std::size_t middle = begin < drivers && drivers < end ? drivers : (begin + end) / 2;
      lower_together(begin, middle);
      return lower_together(middle, end);
    }
  }

  /// Each number is first tried at its lowest. The smallest come first, since those are the
  /// threads.
  [[nodiscard]] std::size_t next_to_bisect() const {
    const auto urgency = [&](std::size_t index) {
      const bool is_early = too_low_[index] < kLowestNumber || values_[index] <= kCaps[1];
      const auto value = static_cast<double>(values_[index]);
      return std::tuple(numbers_[index].drives, is_early,
                        is_early ? -static_cast<double>(numbers_[index].value)
                                 : value / static_cast<double>(too_low_[index]));
    };
    std::size_t best = values_.size();
    for (std::size_t index = 0; index < values_.size(); ++index) {
      const bool is_open = values_[index] > too_low_[index] + std::max<std::uint64_t>(
                                                                  1, values_[index] / kPrecision);
      if (is_open && (best == values_.size() || urgency(index) > urgency(best))) best = index;
    }
    return best;
  }

  [[nodiscard]] std::uint64_t value_to_try(std::size_t index) const {
    if (too_low_[index] < kLowestNumber) return kLowestNumber;
    const double mean =
        std::sqrt(static_cast<double>(too_low_[index]) * static_cast<double>(values_[index]));
    return std::clamp(static_cast<std::uint64_t>(mean), too_low_[index] + 1, values_[index] - 1);
  }

  std::span<const TestNumbers::Number> numbers_;
  const std::function<Lowered(const Values&)>& attempt_;
  Values values_;
  Values too_low_;
  std::map<Values, Lowered> results_;
  bool is_over_ = false;
};

}  // namespace

Values lower_numbers(std::span<const TestNumbers::Number> numbers,
                     const std::function<Lowered(const Values&)>& attempt) {
  return Lowerer(numbers, attempt).run();
}

}  // namespace stressmin
