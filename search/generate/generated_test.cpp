#include "search/generate/generated_test.hpp"

#include <algorithm>

namespace stressmin {

MethodTable::MethodTable(std::span<const feedback::Method> described) {
  for (const feedback::Method& method : described) {
    methods.push_back(method.traits);
    comparison = method.comparison;
  }
}

void GeneratedTest::add_object(const GeneratedTest& other) {
  for (Invocation call : other.prefix) {
    call.object = static_cast<std::uint32_t>(objects.size());
    prefix.push_back(call);
  }
  objects.push_back(other.objects.front());
}

Scenario GeneratedTest::scenario(std::uint64_t seed) const {
  Scenario result{.seed = seed, .scripts = {{ThreadKey::main, true}}};
  std::uint32_t number = 0;
  for (const std::uint64_t object : objects)
    result.scripts.back().calls.push_back({ThreadKey{object}, number++});
  const auto add = [&](ThreadKey thread, bool is_prefix, const Invocations& calls) {
    Script& script = result.scripts.emplace_back(Script{thread, is_prefix});
    for (const Invocation& call : calls) {
      const CallId id = script.calls.emplace_back(CallId{ThreadKey{call.seed}, number++});
      result.picks.push_back({{id, true, generated::kMethodDraw}, call.method, kNone});
      result.picks.push_back({{id, true, generated::kObjectDraw}, call.object, kNone});
    }
  };
  add(generated::kTeam, true, prefix);
  for (std::uint32_t i = 0; i < threads.size(); ++i)
    add(generated::thread_key(i), false, threads[i]);
  add(ThreadKey::main, false, observers);
  std::ranges::sort(result.picks, {}, &Pick::id);
  return result;
}

}  // namespace stressmin
