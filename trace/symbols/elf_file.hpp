#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "os/descriptor.hpp"

struct Elf;

namespace stressmin {

/// What an executable or library says about itself, without its debug information.
class ElfFile {
 public:
  struct Symbol {
    std::string name;  // as the linker knows it
    std::uint64_t address = 0;
    std::uint64_t size = 0;
  };

  /// A word that the loader fills with the address of something from another module.
  struct Import {
    std::string name;
    std::uint64_t slot = 0;
    bool is_shared = false;  // other modules reach the function through this slot too
  };

  struct Section {
    std::uint64_t address = 0;
    std::span<const std::uint8_t> bytes;
  };

  /// A file that cannot be read, or is not ELF, gives an object that is not valid and knows
  /// nothing.
  explicit ElfFile(const std::string& path);

  [[nodiscard]] bool valid() const { return elf_ != nullptr; }
  [[nodiscard]] Elf* handle() const { return elf_.get(); }

  [[nodiscard]] bool is_64_bit() const;
  [[nodiscard]] bool is_x86_64() const;
  [[nodiscard]] bool is_dynamically_linked() const;
  [[nodiscard]] std::vector<std::string> needed_libraries() const;

  [[nodiscard]] std::vector<Import> imports() const;
  [[nodiscard]] bool imports(std::string_view name) const;

  /// Returns an empty section if there is none of that name.
  [[nodiscard]] Section section(std::string_view name) const;

  /// Returns what the file holds from an address to the end of its segment.
  [[nodiscard]] std::span<const std::uint8_t> bytes_at(std::uint64_t address) const;

  /// Returns the linker's build id in hexadecimal, or nothing.
  [[nodiscard]] std::string build_id() const;

  /// Returns the defined functions and variables, by address.
  const std::vector<Symbol>& symbols();
  const Symbol* symbol_at(std::uint64_t address);

 private:
  Descriptor file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::vector<Symbol> symbols_;
  bool symbols_read_ = false;
};

std::string demangle(const std::string& name);

}  // namespace stressmin
