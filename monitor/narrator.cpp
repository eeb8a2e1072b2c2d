#include "monitor/narrator.hpp"

#include "monitor/cpu.hpp"

namespace stressmin {

void Narrator::open(const Thread& thread, std::uint8_t flags) {
  event_ = {.address = thread.operation.address,
            .thread = thread.index,
            .call = thread.call.index,
            .place = thread.place,
            .kind = thread.operation.kind,
            .flags = flags};
  if (thread.concealed != 0) event_.flags |= kInternal;
  const EventKind kind = event_.kind;
  if (kind == EventKind::spawn || kind == EventKind::join || kind == EventKind::notify) {
    event_.value = kNone;
  }
  is_open_ = true;
}

void Narrator::deliver() {
  if (std::exchange(value_pending_, false)) event_.value = cpu::peek(event_.address, event_.size);
  is_open_ = false;
  ++events_;
  observer_.on_event(event_);
}

CallIndex Narrator::add_call(const Call& call) {
  observer_.on_call(call);
  return calls_++;
}

std::uint32_t Narrator::add_label(std::string_view text) {
  observer_.on_label(text);
  return labels_++;
}

void Narrator::add_region(Region region) {
  region.since = events_;
  observer_.on_region(region);
}

void Narrator::add_thread(const Thread& thread, const ThreadRecord& record, Stack storage) {
  observer_.on_thread(record);
  for (const auto& [kind, extent] :
       {std::pair(Region::Kind::stack, thread.stack), {Region::Kind::thread_storage, storage}}) {
    add_region({.kind = kind,
                .address = extent.low,
                .size = extent.high - extent.low,
                .thread = thread.index});
  }
}

void Narrator::add_frame(const Thread& owner, std::uintptr_t address) {
  for (const KnownFrame& frame : known_frames_) {
    if (frame.thread == owner.index && frame.place == owner.place && address >= frame.low &&
        address < frame.high) {
      return;
    }
  }
  const auto frame = places_.frame_around(owner.caller, owner.stack, address);
  if (!frame) return;
  known_frames_[frames_added_++ % known_frames_.size()] = {owner.index, owner.place, frame->low,
                                                           frame->high};
  add_region({.kind = Region::Kind::frame,
              .address = frame->low,
              .size = frame->high - frame->low,
              .thread = owner.index,
              .place = owner.place,
              .depth = frame->depth});
}

}  // namespace stressmin
