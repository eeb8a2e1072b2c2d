#include "monitor/engine/pipelines/event_recorder.hpp"

#include "monitor/engine/context/cpu.hpp"

namespace stressmin {

void EventRecorder::open(Thread& thread, std::uint64_t number, std::uint8_t flags) {
  if (number != next_number_) event_sink_.on_gap(number - next_number_);
  next_number_ = number + 1;
  const bool is_in_call = thread.call.tag != CallTag::outside && thread.call.depth != 0;
  if (is_in_call && thread.call.index == kNone)
    thread.call.index = add_call({.id = thread.call.id, .thread = thread.index});
  event_ = {.address = thread.operation.address,
            .thread = thread.index,
            .call = thread.call.index,
            .call_stack = thread.call_stack,
            .kind = thread.operation.kind,
            .flags = flags};
  if (thread.scopes.hide_from(kReport)) event_.flags |= kInternal;
  const EventKind kind = event_.kind;
  if (kind == EventKind::spawn || kind == EventKind::join || kind == EventKind::notify ||
      kind == EventKind::kill || kind == EventKind::cancel) {
    event_.value = kNone;
  }
  is_open_ = true;
}

void EventRecorder::deliver() {
  if (std::exchange(value_pending_, false)) event_.value = cpu::peek(event_.address, event_.size);
  is_open_ = false;
  ++events_;
  event_sink_.on_event(event_);
}

CallIndex EventRecorder::add_call(const Call& call) {
  event_sink_.on_call(call);
  return calls_++;
}

std::uint32_t EventRecorder::add_label(std::string_view text) {
  if (!is_on_) return kNone;
  event_sink_.on_label(text);
  return labels_++;
}

void EventRecorder::add_region(Region region, std::uint32_t since) {
  if (!is_on_ && region.kind != Region::Kind::named) return;
  region.since = since;
  event_sink_.on_region(region);
  if (region.kind == Region::Kind::heap && !is_in_set_up_ &&
      (keeper_.reopens() || region.address < missed_below_))
    blocks_[region.address] = region;
}

void EventRecorder::add_allocation(const Region& block) {
  // The threads mostly use only a few blocks of a large fixture.
  constexpr std::size_t kMostOfASetUp = 2048;
  if (is_in_set_up_ && ++blocks_of_set_up_ > kMostOfASetUp) {
    missed_below_ = std::max(missed_below_, block.address + block.size);
    return;
  }
  add_region(block, events_ + (is_open_ ? 1 : 0));
}

void EventRecorder::add_missed_block(const Heap& heap, std::uintptr_t address) {
  const bool may_be_missed = !is_in_set_up_ && (keeper_.reopens() || address < missed_below_);
  if (!may_be_missed || !Heap::owns(reinterpret_cast<const void*>(address))) return;
  // The search for a block's beginning is short only from near it.
  auto known = blocks_.upper_bound(address);
  const bool is_known = known != blocks_.begin() && address - (--known)->first < known->second.size;
  const Region block = heap.block_around(is_known ? known->first : address);
  if (block.size != 0 &&
      !(is_known && block.size == known->second.size &&
        block.call_stack == known->second.call_stack && block.thread == known->second.thread))
    add_region(block);
}

void EventRecorder::add_memory_of(Thread& thread, Stack storage) {
  if (!is_on_ || std::exchange(thread.has_recorded_memory, true)) return;
  for (const auto& [kind, extent] :
       {std::pair(Region::Kind::stack, thread.stack), {Region::Kind::thread_storage, storage}}) {
    add_region({.kind = kind,
                .address = extent.low,
                .size = extent.high - extent.low,
                .thread = thread.index});
  }
}

void EventRecorder::add_frame(const Thread& owner, std::uintptr_t address) {
  for (const KnownFrame& frame : known_frames_) {
    if (frame.thread == owner.index && frame.call_stack == owner.call_stack &&
        address >= frame.low && address < frame.high) {
      return;
    }
  }
  const auto frame = call_stacks_.frame_around(owner.caller, owner.stack, address);
  if (!frame) return;
  known_frames_[frames_added_++ % known_frames_.size()] = {owner.index, owner.call_stack,
                                                           frame->low, frame->high};
  add_region({.kind = Region::Kind::frame,
              .address = frame->low,
              .size = frame->high - frame->low,
              .thread = owner.index,
              .call_stack = owner.call_stack,
              .depth = frame->depth,
              .frame_pointer = frame->frame_pointer});
}

}  // namespace stressmin
