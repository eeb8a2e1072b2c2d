#include "harness/driver/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "monitor/engine/memory/address_space.hpp"
#include "monitor/interpose/control.hpp"
#include "os/descriptor.hpp"
#include "os/error.hpp"

namespace stressmin {

namespace {

/// The request has four parts of a channel, and so have the notes and the events. The choices and
/// the feedback have one each, and a child's outcome shares one with what is to be watched.
constexpr std::size_t kParts = 15;
constexpr std::size_t kLargestPart = 256 * kMebibyte;

/// Under a limit, all ledgers together leave three quarters of the address space to the test.
std::size_t size_of_a_part(std::uint32_t jobs) {
  rlimit addresses{};
  rlimit files{};
  ::getrlimit(RLIMIT_AS, &addresses);
  ::getrlimit(RLIMIT_FSIZE, &files);
  const std::size_t part =
      std::min<std::size_t>(addresses.rlim_cur / 4 / jobs, files.rlim_cur) / (kParts + 1);
  return std::clamp(part - part % kPageSize, 16 * kPageSize, kLargestPart);
}

/// This is high, so that the test's own descriptors get the numbers that they would get without
/// stressmin.
constexpr int kFirstPrivateDescriptor = 200;

/// The loader splits its list at spaces and colons, so such a directory goes by a descriptor.
std::string preloadable_runtime() {
  const std::filesystem::path path = runtime_path();
  if (path.native().find_first_of(" :$") == std::string::npos) return path;
  const Descriptor directory(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  return fmt::format("/proc/self/fd/{}/{}", keep_across_exec(directory.number()),
                     path.filename().native());
}

}  // namespace

std::string runtime_path() {
  return (std::filesystem::read_symlink("/proc/self/exe").parent_path() /
          STRESSMIN_RUNTIME_FROM_COMMAND)
      .lexically_normal();
}

void check_descriptor_limit() {
  constexpr rlim_t kFewestDescriptors = kFirstPrivateDescriptor + 56;
  if (rlimit limit{};
      ::getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < kFewestDescriptors) {
    throw Error(
        fmt::format("`ulimit -n` allows only {} open files, and stressmin needs {}; raise it",
                    limit.rlim_cur, kFewestDescriptors));
  }
}

ChannelMapping::ChannelMapping(const Program& program, std::uint32_t jobs)
    : memory_(::memfd_create("stressmin", MFD_CLOEXEC)) {
  check_descriptor_limit();
  const std::size_t part = size_of_a_part(jobs);
  const std::size_t header = round_up(sizeof(SharedChannel), kPageSize);
  size_ = header + kParts * part;
  void* mapping = memory_ && ::ftruncate(memory_.number(), static_cast<off_t>(size_)) == 0
                      ? ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
                               memory_.number(), 0)
                      : MAP_FAILED;
  if (mapping == MAP_FAILED)
    throw_system_error("cannot reserve memory for recording (see `ulimit -v` and -f)");
  channel_ = static_cast<SharedChannel*>(mapping);
  std::byte* next =
      channel_->message.settle_at(static_cast<std::byte*>(mapping) + header, 4 * part);
  next = channel_->notes.settle_at(next, 4 * part);
  next = channel_->events.settle_at(next, 4 * part);
  next = channel_->choices.settle_at(next, part);
  next = channel_->feedback.settle_at(next, part);
  next = channel_->child_outcome.settle_at(next, part / 2);
  next = channel_->briefing.settle_at(next, part / 4);
  channel_->arrivals.settle_at(next, part / 4);
  write_briefing(*channel_, {program.watch, program.mutant, program.is_surveyed});
}

ChannelMapping::~ChannelMapping() { ::munmap(channel_, size_); }

int keep_across_exec(int descriptor) {
  return ::fcntl(descriptor, F_DUPFD, kFirstPrivateDescriptor);
}

std::vector<std::string> variables_for(const Program& program, int channel, int socket) {
  const bool adds_bind_now = std::getenv("LD_BIND_NOW") == nullptr;
  std::vector<std::string> variables = {fmt::format(
      "{}={} {} {:d} {:d}", kControlVariable, keep_across_exec(channel),
      socket < 0 ? -1 : keep_across_exec(socket), adds_bind_now, program.needs_preload)};
  if (adds_bind_now)
    variables.emplace_back("LD_BIND_NOW=1");  // or each run looks functions up again
  if (program.needs_preload) {
    const char* users = std::getenv("LD_PRELOAD");
    variables.push_back(fmt::format("LD_PRELOAD={}{}{}", preloadable_runtime(),
                                    users == nullptr ? "" : ":", users == nullptr ? "" : users));
  }
  return variables;
}

}  // namespace stressmin
