#include "monitor/binary/rewriter/patcher.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "monitor/engine/memory/address_space.hpp"
#include "os/error.hpp"

namespace stressmin {
namespace {

constexpr std::uint8_t kTrap = 0x06;  // push es, which 64-bit code does not have

/// A displacement reaches 2 GiB. This leaves half of that for the size of the module.
constexpr std::uintptr_t kReach = kGibibyte;

/// More than an instruction and its probes take.
constexpr std::size_t kRoomForAnInstruction = 256;

std::uintptr_t distance(std::uintptr_t a, std::uintptr_t b) {
  return std::max(a, b) - std::min(a, b);
}

std::int32_t displacement(std::uintptr_t from, std::uintptr_t to) {
  if (distance(from, to) > INT32_MAX) throw Error("a module is too large to be watched");
  return static_cast<std::int32_t>(to - from);
}

}  // namespace

class Patcher::Assembler {
 public:
  explicit Assembler(std::uintptr_t origin) : origin_(origin) {}

  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return bytes_; }
  [[nodiscard]] std::uintptr_t here() const { return origin_ + bytes_.size(); }

  void jump(std::uintptr_t target) { add_relative({0xe9}, target); }

  /// `pointer` is where the address of the probe function is kept.
  void probe(const Probe& probe, std::uintptr_t pointer,
             std::uint8_t condition = Instruction::kAlways) {
    constexpr std::uint8_t kSize = 5 + 6 + kJumpOverProbe;
    // A conditional move that moves nothing has used no value.
    if (condition != Instruction::kAlways)
      add({static_cast<std::uint8_t>(0x70 | (condition ^ 1)), kSize});
    add({0x48, 0x8d, 0x64, 0x24, 0x80});  // lea rsp, [rsp - 128]
    add_relative({0xff, 0x15}, pointer);  // call [pointer]
    add({0xeb, sizeof probe});            // jmp
    add_value(probe);
  }

  /// Adds code that does here what the instruction does in its own place.
  void move(const Instruction& instruction) {
    const bool is_call = instruction.flow == Instruction::Flow::call;
    if (is_call) {
      add({0xff, 0x35, 2, 0, 0, 0, 0xeb, 8});  // push [rip + 2]; jmp
      add_value(instruction.end());
    }
    if (instruction.flow == Instruction::Flow::branch)
      return add_relative({0x0f, static_cast<std::uint8_t>(0x80 | instruction.condition)},
                          instruction.target);
    if (instruction.target != 0) return jump(instruction.target);

    const std::size_t start = bytes_.size();
    const auto* original = reinterpret_cast<const std::uint8_t*>(instruction.address());
    bytes_.insert(bytes_.end(), original, original + instruction.length);
    if (is_call) bytes_[start + instruction.modrm_at] += (4 - 2) << 3;  // from call, /2, to jmp, /4
    if (instruction.relative_at == 0) return;
    const std::int32_t offset = displacement(here(), instruction.mentioned);
    std::memcpy(&bytes_[start + instruction.relative_at], &offset, sizeof offset);
  }

 private:
  void add(std::initializer_list<std::uint8_t> more) {
    for (const std::uint8_t byte : more) bytes_.push_back(byte);
  }

  void add_value(const auto& value) {
    for (const std::byte byte : std::as_bytes(std::span(&value, 1)))
      bytes_.push_back(static_cast<std::uint8_t>(byte));
  }

  void add_relative(std::initializer_list<std::uint8_t> opcode, std::uintptr_t target) {
    add(opcode);
    add_value(displacement(here() + sizeof(std::int32_t), target));
  }

  std::uintptr_t origin_;
  std::vector<std::uint8_t> bytes_;
};

std::uintptr_t Patcher::move_out(std::span<const Instruction> code, std::span<const Probe> probes) {
  const std::uintptr_t head = code.front().address();
  Block& block = room_near(head, (code.size() + probes.size()) * kRoomForAnInstruction);
  const std::uintptr_t trampoline = block.next;
  Assembler out(trampoline);
  for (const Instruction& instruction : code) {
    std::optional<Probe> after;
    for (; !probes.empty() && probes.front().instruction == instruction.address();
         probes = probes.subspan(1)) {
      const Probe& probe = probes.front();
      out.probe(probe, block.begin,
                probe.kind == Probe::Kind::read ? instruction.condition : Instruction::kAlways);
      if (probe.kind == Probe::Kind::atomic || probe.kind == Probe::Kind::atomic_load ||
          probe.kind == Probe::Kind::atomic_store)
        after = probe;
    }
    block.originals.emplace_back(out.here(), instruction.address());
    out.move(instruction);
    if (!after) continue;
    after->kind = instruction.is_compare_exchange ? Probe::Kind::after_compare_exchange
                                                  : Probe::Kind::after_atomic;
    out.probe(*after, block.begin);
  }
  out.jump(code.back().end());
  write(trampoline, out.bytes());
  block.next = out.here();
  return trampoline;
}

void Patcher::jump(std::uintptr_t from, std::uintptr_t to) {
  Assembler out(from);
  out.jump(to);
  write(from, out.bytes());
}

void Patcher::jump_short(std::uintptr_t from, std::uintptr_t to) {
  write(from, std::array<std::uint8_t, kShortJumpSize>{
                  0xeb, static_cast<std::uint8_t>(to - from - kShortJumpSize)});
}

void Patcher::trap(std::uintptr_t from, std::uintptr_t to) {
  traps_[from] = to;
  write(from, {&kTrap, 1});
}

void Patcher::add_probe(const Probe& probe) {
  constexpr std::size_t kLongestInstruction = 15;
  if (const auto known = traps_.find(probe.instruction); known != traps_.end()) {
    Block& block = room_near(probe.instruction, kRoomForAnInstruction);
    Assembler out(block.next);
    out.probe(probe, block.begin);
    out.jump(std::exchange(known->second, block.next));
    write(std::exchange(block.next, out.here()), out.bytes());
  } else if (const std::optional<Instruction> found =
                 decode(probe.instruction, probe.instruction + kLongestInstruction);
             found && found->is_movable) {
    const std::uintptr_t trampoline = move_out({&*found, 1}, {&probe, 1});
    found->length >= kJumpSize ? jump(probe.instruction, trampoline)
                               : trap(probe.instruction, trampoline);
  }
}

void Patcher::seal() {
  for (const std::uintptr_t page : std::exchange(open_pages_, {}))
    ::mprotect(reinterpret_cast<void*>(page), kPageSize, PROT_READ | PROT_EXEC);
}

std::uintptr_t Patcher::trampoline_for(std::uintptr_t trap) const {
  const auto found = traps_.find(trap);
  return found == traps_.end() ? 0 : found->second;
}

std::uintptr_t Patcher::original_of(std::uintptr_t address) const {
  for (const Block& block : blocks_) {
    const auto found =
        std::ranges::lower_bound(block.originals, std::pair(address, std::uintptr_t{0}));
    if (found != block.originals.end() && found->first == address) return found->second;
  }
  return address;
}

Patcher::Block& Patcher::room_near(std::uintptr_t address, std::size_t size) {
  for (Block& block : blocks_) {
    if (distance(block.begin, address) <= kReach && block.end - block.next >= size) return block;
  }
  size = round_up(size + kPageSize, kMebibyte);
  // Below first, because the heap of an executable grows upwards from its end.
  const std::uintptr_t middle = address - address % kMebibyte;
  for (std::uintptr_t step = kMebibyte; step < 2 * kReach - kMebibyte; step += kMebibyte) {
    const std::uintptr_t begin =
        step < kReach ? middle - step : middle + 2 * kReach - kMebibyte - step;
    void* wanted = reinterpret_cast<void*>(begin);
    if (begin == 0 || ::mmap(wanted, size, PROT_READ | PROT_EXEC,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != wanted)
      continue;
    write(begin, {reinterpret_cast<const std::uint8_t*>(&probe_function_), sizeof probe_function_});
    return blocks_.emplace_back(Block{begin, begin + sizeof probe_function_, begin + size});
  }
  throw Error("there is no memory for the rewritten code; raise `ulimit -v`");
}

void Patcher::write(std::uintptr_t address, std::span<const std::uint8_t> bytes) {
  for (std::uintptr_t page = address - address % kPageSize; page < address + bytes.size();
       page += kPageSize) {
    if (open_pages_.insert(page).second && ::mprotect(reinterpret_cast<void*>(page), kPageSize,
                                                      PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
      throw Error(
          "this system does not let a process change its own code, so no binary can be watched");
    }
  }
  std::memcpy(reinterpret_cast<void*>(address), bytes.data(), bytes.size());
}

}  // namespace stressmin
