#include "monitor/engine/stack/location_resolver.hpp"

#include "replay/plan/hold.hpp"

namespace stressmin {

void LocationResolver::turn_to_module_at(std::uintptr_t code) {
  const InterpositionOff interposition_off;
  const std::uint32_t index = modules_.find(code);
  if (index == kNone) return;
  const Module& module = modules_.all()[index];
  begin_ = module.begin - module.begin % kPageOffsets;
  size_ = module.end - begin_;
  salt_ = first_location_in_module(index);
}

}  // namespace stressmin
