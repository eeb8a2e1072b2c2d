#pragma once

#include <span>
#include <vector>

#include "replay/outcome/feedback.hpp"
#include "trace/generated.hpp"

namespace stressmin {

/// All that the generator knows of the class under test.
struct MethodTable {
  explicit MethodTable(std::span<const feedback::Method> described);

  std::vector<generated::Traits> methods;
  generated::Comparison comparison = generated::Comparison::none;
};

struct Invocation {
  std::uint32_t method = 0;
  std::uint32_t object = 0;
  std::uint64_t seed = 0;  // of its arguments
};

using Invocations = std::vector<Invocation>;

/// A generated test, in the form in which it is put together.
struct GeneratedTest {
  std::vector<std::uint64_t> objects;  // the seeds of the factory's picks
  Invocations prefix;
  std::vector<Invocations> threads;
  Invocations observers;

  /// Adds the object of a test that has only one, with its prefix.
  void add_object(const GeneratedTest& other);

  [[nodiscard]] Scenario scenario(std::uint64_t seed) const;
};

}  // namespace stressmin
