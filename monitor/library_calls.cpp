#include "monitor/library_calls.hpp"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "monitor/memory/address_space.hpp"

namespace stressmin {
namespace {

/// All that the functions which begin like this do to other threads is a step, or does not matter.
constexpr auto kSeenPrefixes = std::to_array<std::string_view>(
    {// Hooks, the harness, and what the compiler calls by itself.
     "__tsan_", "__wrap_", "__sanitizer_", "__atomic_", "Annotate", "stressmin", "_ZN9stressmin",
     "_ZNK9stressmin", "__cxa_", "_Unwind_", "__tls_get_addr", "__errno_location", "__dynamic_cast",
     // Threads and waiting.
     "pthread_", "sem_", "thrd_", "mtx_", "cnd_", "call_once", "sched_yield", "syscall",
     "_ZNSt6thread", "_ZNSt18condition_variable", "_ZNSt28__atomic_futex", "_ZNSt13__future_base",
     "_ZNSt15__exception_ptr", "_ZNSt3__15mutex", "_ZNSt3__16thread", "_ZNSt3__115__thread_struct",
     "_ZNSt3__118condition_variable", "_ZNSt3__119__thread_local_data",
     // The heap.
     "_Znw", "_Zna", "_Zdl", "_Zda",
     // Clocks, which are reported as inputs.
     "_ZNSt6chrono", "_ZNSt3__16chrono", "clock_"});

constexpr auto kSeenNames = std::to_array<std::string_view>(
    {"malloc", "calloc", "free", "aligned_alloc", "posix_memalign", "exit", "sleep", "usleep",
     "nanosleep", "time", "rand", "random", "read", "write", "close", "poll", "puts", "putchar"});

bool is_seen(std::string_view name) {
  // To set a primitive up is no step.
  if (name.ends_with("_init") || name.starts_with("pthread_key_")) return false;
  return std::ranges::count(kSeenNames, name) > 0 ||
         std::ranges::any_of(kSeenPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

/// This is machine code that sets a flag and jumps on. Any call through the table may change r11.
struct [[gnu::packed]] Stub {
  std::array<std::uint8_t, 2> load_r11 = {0x49, 0xbb};
  bool* flag = &has_called_library;
  std::array<std::uint8_t, 4> set_byte_at_r11 = {0x41, 0xc6, 0x03, 0x01};
  std::array<std::uint8_t, 6> jump_through_next_word = {0xff, 0x25};
  std::uintptr_t target = 0;
};

/// Returns the slots of the module's table that lead to functions which are not seen.
std::vector<std::uintptr_t*> slots_to_mark(const dl_phdr_info& info, const ElfW(Dyn) * dynamic,
                                           const LoadedModules& modules) {
  std::array<std::uintptr_t, DT_NUM> entries{};  // The loader has made these addresses absolute.
  for (; dynamic->d_tag != DT_NULL; ++dynamic) {
    if (dynamic->d_tag < DT_NUM) entries[dynamic->d_tag] = dynamic->d_un.d_ptr;
  }
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(entries[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(entries[DT_STRTAB]);
  std::vector<std::uintptr_t*> slots;
  for (const ElfW(Rela) & relocation :
       std::span(reinterpret_cast<const ElfW(Rela)*>(entries[DT_JMPREL]),
                 entries[DT_PLTRELSZ] / sizeof(ElfW(Rela)))) {
    auto* slot = reinterpret_cast<std::uintptr_t*>(info.dlpi_addr + relocation.r_offset);
    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_JUMP_SLOT &&
        (modules.in_system_library(*slot) || modules.in_runtime(*slot)) &&
        !is_seen(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name))
      slots.push_back(slot);
  }
  return slots;
}

void mark_calls_of(const dl_phdr_info& info, const LoadedModules& modules) {
  std::vector<std::uintptr_t*> slots;
  AddressRange read_only;
  for (const ElfW(Phdr) & header : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const std::uintptr_t begin = info.dlpi_addr + header.p_vaddr;
    if (header.p_type == PT_GNU_RELRO)
      read_only = {begin / kPageSize * kPageSize, (begin + header.p_memsz) / kPageSize * kPageSize};
    const auto has_hooks = [&](const Module& module) {
      return module.begin <= begin && begin < module.end && !module.system && !module.foreign;
    };
    if (header.p_type == PT_DYNAMIC && std::ranges::any_of(modules.all(), has_hooks))
      slots = slots_to_mark(info, reinterpret_cast<const ElfW(Dyn)*>(begin), modules);
  }
  if (slots.empty()) return;

  const std::size_t size = slots.size() * sizeof(Stub);
  void* code = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (code == MAP_FAILED) return;
  const std::span stubs(static_cast<Stub*>(code), slots.size());
  for (std::size_t i = 0; i < slots.size(); ++i) stubs[i] = {.target = *slots[i]};
  if (::mprotect(code, size, PROT_READ | PROT_EXEC) != 0) return;
  auto* table = reinterpret_cast<void*>(read_only.low);
  if (::mprotect(table, read_only.high - read_only.low, PROT_READ | PROT_WRITE) != 0) return;
  for (std::size_t i = 0; i < slots.size(); ++i)
    *slots[i] = reinterpret_cast<std::uintptr_t>(&stubs[i]);
  ::mprotect(table, read_only.high - read_only.low, PROT_READ);
}

}  // namespace

void mark_library_calls(const LoadedModules& modules) {
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* all) {
        mark_calls_of(*info, *static_cast<const LoadedModules*>(all));
        return 0;
      },
      const_cast<LoadedModules*>(&modules));
}

}  // namespace stressmin
