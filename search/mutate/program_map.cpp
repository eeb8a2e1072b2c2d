#include "search/mutate/program_map.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

#include "trace/frames.hpp"
#include "trace/names.hpp"
#include "trace/symbols/symbolizer.hpp"

namespace stressmin {
namespace {

/// A function in the shared C++ library makes its operation at most so many calls further in.
constexpr std::uint32_t kDepthOfTheLibrary = 2;

}  // namespace

/// The way from an operation outwards, frame by frame, to the line that has asked for it.
class ProgramMap::Climb {
 public:
  enum class State : std::uint8_t { open, found, lost };

  /// It begins in a function that is not the user's.
  Climb(std::string callee, std::uint32_t depth) : callee_(std::move(callee)), depth_(depth) {}

  /// The user's code is taken to have called this interface, if it turns out to have called the
  /// runtime through a pointer, or `syscall`.
  void assume(Interface interface) { assumed_ = interface; }

  /// Goes through the frames of one call.
  State pass(CodeAddress call, const std::vector<SourceLine>& frames, const IsWrapper& is_wrapper) {
    ++depth_;
    if (frames.empty()) return State::lost;
    for (const SourceLine& frame : frames) {
      if (is_standard_header(frame.file)) {
        // An atomic `shared_ptr` has a lock and counts of its own.
        if (frame.function.starts_with("std::_Sp_")) return State::lost;
        callee_ = frame.function;
      } else if (!enter(call, frame)) {
        return State::lost;
      } else if (site_->interface == Interface::atomic || !is_wrapper(frame)) {
        return State::found;
      }
    }
    return State::open;
  }

  /// Returns the outermost line of the user's so far.
  [[nodiscard]] const std::optional<SyncSite>& site() const { return site_; }
  [[nodiscard]] std::uint32_t depth() const { return depth_; }
  [[nodiscard]] bool may_lead_on() const {
    return depth_ < kDepthOfAPlace && (!callee_ || may_serve_an_interface(*callee_));
  }

 private:
  bool enter(CodeAddress call, const SourceLine& frame) {
    const std::optional<std::string> callee = std::exchange(callee_, std::nullopt);
    // A `condition_variable_any` takes the user's lock again, but the user has not asked for that.
    if (callee && site_ && callee->starts_with("std::condition_variable_any")) site_.reset();
    const std::optional<Interface> interface =
        callee ? interface_called(*callee) : site_->interface;
    if (!interface || (site_ && interface != site_->interface)) return false;
    site_ = {{frame.file, frame.line}, frame.function, *interface, call, depth_};
    return true;
  }

  [[nodiscard]] std::optional<Interface> interface_called(const std::string& callee) const {
    const std::optional<Interface> named = interface_named(callee);
    return assumed_ && !site_ && (callee.empty() || named == Interface::system_call) ? assumed_
                                                                                     : named;
  }

  std::optional<std::string> callee_;  // the outermost frame so far, unless that is the user's
  std::optional<Interface> assumed_;
  std::uint32_t depth_;
  std::optional<SyncSite> site_;
};

ProgramMap::ProgramMap(std::vector<Module> modules, IsWrapper is_wrapper, ModuleIndexes& indexes)
    : modules_(std::move(modules)), is_wrapper_(std::move(is_wrapper)) {
  for (const Module& module : modules_) {
    indexes_.push_back(
        module.system ? nullptr : &indexes.try_emplace(module.path, module.path).first->second);
  }
  find_sites();
}

void ProgramMap::find_sites() {
  std::deque<std::tuple<std::uint32_t, const CallInstruction*, Climb>> open;
  for (std::uint32_t module = 0; module < modules_.size(); ++module) {
    if (indexes_[module] == nullptr) continue;
    for (const CallInstruction& call : indexes_[module]->calls()) {
      const std::string& callee = indexes_[module]->callee_of(call);
      if (interface_named(callee))
        open.emplace_back(module, &call,
                          Climb(callee, callee.starts_with("std::") ? kDepthOfTheLibrary : 0));
    }
  }
  // A function is left again only by a longer way, since the mutant needs the greatest depth.
  std::map<std::tuple<std::uint32_t, std::uint64_t, std::optional<Interface>>, std::uint32_t>
      depths;
  for (; !open.empty(); open.pop_front()) {
    auto& [module, call, climb] = open.front();
    const Climb::State state =
        climb.pass({module, call->return_address},
                   indexes_[module]->frames_at(call->return_address), is_wrapper_);
    if (state == Climb::State::found) add(*climb.site());
    if (state != Climb::State::open || !climb.may_lead_on()) continue;
    std::uint32_t& depth =
        depths[{module, call->function,
                climb.site() ? std::optional(climb.site()->interface) : std::nullopt}];
    if (depth >= climb.depth()) continue;
    depth = climb.depth();
    for (const auto& [where, caller] : callers_of(module, call->function))
      open.emplace_back(where, caller, climb);
  }
}

std::vector<std::pair<std::uint32_t, const CallInstruction*>> ProgramMap::callers_of(
    std::uint32_t module, std::uint64_t function) const {
  std::vector<std::pair<std::uint32_t, const CallInstruction*>> callers;
  for (const CallInstruction* call : indexes_[module]->calls_to(function))
    callers.emplace_back(module, call);
  for (const std::string& symbol : indexes_[module]->symbols_of(function)) {
    for (std::uint32_t other = 0; other < modules_.size(); ++other) {
      if (indexes_[other] == nullptr) continue;
      for (const CallInstruction* call : indexes_[other]->calls_to(symbol))
        callers.emplace_back(other, call);
    }
  }
  return callers;
}

std::optional<SyncSite> ProgramMap::locate(const Arrival& arrival) {
  const auto is_indexed = [&](CodeAddress code) {
    return code.module < indexes_.size() && indexes_[code.module] != nullptr;
  };
  const std::span<const CodeAddress> stack = arrival.stack();
  auto code = std::ranges::find_if(stack, is_indexed);
  if (code == stack.end()) return std::nullopt;
  const ModuleIndex& first = *indexes_[code->module];
  const CallInstruction* call = first.call_at(code->offset);
  Climb climb(call == nullptr ? "" : first.callee_of(*call),
              static_cast<std::uint32_t>(code - stack.begin()));
  if (code == stack.begin()) climb.assume(interface_of(arrival.operators));
  while (code != stack.end() && is_indexed(*code) &&
         climb.pass(*code, indexes_[code->module]->frames_at(code->offset), is_wrapper_) ==
             Climb::State::open)
    ++code;
  // A wrapper that no line of the user's has called, such as a thread's lambda, stands for itself.
  if (climb.site()) add(*climb.site());
  return climb.site();
}

/// The compiler itself loads the guard of a local static, on the line at which it may then lock
/// that.
bool ProgramMap::is_guard_of_a_static(CodeAddress code) const {
  ModuleIndex& index = *indexes_[code.module];
  const CallInstruction* load = index.call_at(code.offset);
  if (load == nullptr || index.callee_of(*load) != "__tsan_atomic8_load") return false;
  const SourceLine& source = index.frames_at(code.offset).front();
  return std::ranges::any_of(index.neighbours_of(*load), [&](const CallInstruction& call) {
    if (index.callee_of(call) != "__cxa_guard_acquire") return false;
    const std::vector<SourceLine>& frames = index.frames_at(call.return_address);
    return !frames.empty() && frames.front().line == source.line &&
           frames.front().file == source.file;
  });
}

void ProgramMap::add(const SyncSite& site) {
  if (is_guard_of_a_static(site.call)) return;
  const auto [begin, end] = sites_.equal_range(site.source);
  const auto same = std::find_if(begin, end, [&](const auto& each) {
    const SyncSite& known = each.second;
    return known.call.module == site.call.module && known.call.offset == site.call.offset &&
           known.interface == site.interface;
  });
  if (same == end) return static_cast<void>(sites_.emplace(site.source, site));
  same->second.depth = std::max(same->second.depth, site.depth);
}

std::optional<Mutant> ProgramMap::mutant_at(Operator mutation, const FileLine& source) {
  Mutant mutant{mutation, source.path, source.line};
  const bool splits = mutation == Operator::split_lock;
  for (auto each = sites_.lower_bound({source.path, splits ? 0 : source.line});
       each != sites_.end() && (splits ? each->first.path == source.path : each->first == source);
       ++each) {
    const SyncSite& site = each->second;
    if (!can_apply(mutation, site.interface)) continue;
    if (splits) {
      add_split(mutant, site);
    } else {
      add_to(mutant.calls, site.call, site.depth);
      if (mutant.function.empty()) mutant.function = without_lambda(site.function);
    }
  }
  return mutant.calls.sites.empty() ? std::nullopt : std::optional(std::move(mutant));
}

/// Adds the lock, if the mutant's line is in the same function, and all calls at that line.
void ProgramMap::add_split(Mutant& mutant, const SyncSite& lock) {
  ModuleIndex& index = *indexes_[lock.call.module];
  const CallInstruction* taking = index.call_at(lock.call.offset);
  if (taking == nullptr || lock.source.line == mutant.line) return;
  for (const CallInstruction& call : index.neighbours_of(*taking)) {
    if (std::ranges::none_of(index.frames_at(call.return_address), [&](const SourceLine& frame) {
          return frame.line == mutant.line && frame.function == lock.function &&
                 frame.file == mutant.file;
        }))
      continue;
    add_to(mutant.calls, {lock.call.module, call.return_address}, kDepthOfAPlace);
    add_to(mutant.locks, lock.call, lock.depth);
    mutant.function = without_lambda(lock.function);
  }
}

void ProgramMap::add_to(CallSites& calls, CodeAddress call, std::uint32_t depth) const {
  const CallSite site{call.module == 0 ? "" : std::string(file_name(modules_[call.module].path)),
                      call.offset};
  if (const auto at = std::ranges::lower_bound(calls.sites, site);
      at == calls.sites.end() || *at != site)
    calls.sites.insert(at, site);
  calls.depth = std::max(calls.depth, depth);
}

}  // namespace stressmin
